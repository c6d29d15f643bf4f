"""Walk the host's stack.

Our hooks use no generator that they may leave unfinished. It would be closed as a finalizer is run,
and an exception that a signal's handler raised just then, such as Ctrl-C, would be swallowed.
"""

from collections.abc import Iterable
from types import FrameType


def callers(frame: FrameType | None) -> list[FrameType]:
    """The frame and those that called it, innermost first."""
    found = []
    while frame is not None:
        found.append(frame)
        frame = frame.f_back
    return found


def module_of(frame: FrameType) -> str:
    name = dict.get(frame.f_globals, "__name__")
    return name if type(name) is str else ""


def is_within(module: str, packages: Iterable[str]) -> bool:
    return f"{module}.".startswith(tuple([f"{package}." for package in packages]))
