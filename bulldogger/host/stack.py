"""Keep our frames out of the host's way."""

import sys
from typing import Any, TypeVar

from bulldogger.host.paths import WRAPPER_FILE

F = TypeVar("F")

_HEADROOM = 200  # Frames.


def unseen(function: F) -> F:
    """For code that runs between a caller and a callee of the host's.

    `warnings` and `logging` count frames to find whom to blame, and pass over those whose file
    name says that they belong to the import system. There is no other way to be passed over.
    """
    inner: Any = getattr(function, "func", function)  # A partial's.
    inner = getattr(inner, "__func__", inner)  # A method's.
    if inner.__code__.co_filename != WRAPPER_FILE:
        inner.__code__ = inner.__code__.replace(co_filename=WRAPPER_FILE)
    return function


def drop_own_frame(error: BaseException) -> None:
    """Call it in an `except` block that ends with a bare `raise`, which adds no frame."""
    trace = BaseException.__dict__["__traceback__"].__get__(error)
    BaseException.with_traceback(error, trace.tb_next)


class headroom:
    """Room for our own calls, when a failure comes at the recursion limit or under a low one."""

    def __init__(self, frames: int = _HEADROOM) -> None:
        self._frames = frames

    def __enter__(self) -> None:
        self._limit = sys.getrecursionlimit()
        sys.setrecursionlimit(min(self._limit + self._frames, 2**31 - 1))

    def __exit__(self, *_: object) -> None:
        if sys.getrecursionlimit() == self._limit + self._frames:  # Or another thread has set it.
            sys.setrecursionlimit(self._limit)
