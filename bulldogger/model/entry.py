"""A value as our files hold it."""

from typing import TypedDict


class Entry(TypedDict, total=False):
    value: str
    truncated: bool
    original_length: int
    redacted: bool
    reason: str
    absent: bool  # In a comparison, for the side that lacks an item.
