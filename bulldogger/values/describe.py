"""Choose how a value is read: as one piece of text, or opened into its contents."""

import functools
from typing import Any

from bulldogger.values import arrays, atoms, contents, libraries, queries, responses
from bulldogger.values.classes import Layout, layout_of
from bulldogger.values.contents import Contents

_DESCRIBERS: dict[str, atoms.Describer] = {
    **atoms.DESCRIBERS,
    **contents.OPENERS,
    **arrays.OPENERS,
    **libraries.OPENERS,
    **queries.OPENERS,
    **responses.OPENERS,
}


def describe(value: Any, limit: int) -> str | Contents:
    """Unscrubbed text, or at most `limit` of the value's items. Not for plain text or numbers."""
    cls = type(value)
    if cls is list:
        return contents.open_list(value, limit)
    if cls is dict:
        return contents.open_dict(value, limit)
    if cls is tuple:
        return contents.open_tuple(value, limit)
    if cls is Contents:
        opened: Contents = value
        return opened
    if cls is set:
        return contents.open_set(value, limit)
    layout = layout_of(cls)
    return describer_of(layout.lineage)(value, layout, limit)


@functools.lru_cache(maxsize=2048)
def describer_of(lineage: tuple[str, ...]) -> atoms.Describer:
    if "enum.Enum" in lineage:  # Ahead of the int or str that it may be mixed with.
        return _DESCRIBERS["enum.Enum"]
    known = next((_DESCRIBERS[key] for key in lineage if key in _DESCRIBERS), None)
    is_fixture = lineage[0].startswith(("_pytest.", "pytest.", "pluggy."))
    return known or (atoms.by_type if is_fixture else _by_fields)


def _by_fields(value: Any, layout: Layout, limit: int) -> str | Contents:
    """SQLAlchemy's models have no common base class."""
    found = atoms.by_fields(value, layout, limit)
    is_model = not isinstance(found, str) and queries.ALCHEMY_STATE in found.keys
    return queries.alchemy_model(value, layout) if is_model else found
