"""What we know of each code object that we watch, and small tools for frames."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType

from bulldogger.impact.nodes import Node

IS_FUNCTION = 1  # CO_OPTIMIZED, which modules and class bodies lack.


class Site:
    __slots__ = ("filler", "is_plain", "node", "number", "outer")

    def __init__(self, node: Node, outer: Site | None = None) -> None:
        self.node = node
        self.outer = outer  # The function that defines this one.
        self.number = -1  # In the journal; given at the first call.
        self.filler: str | None = None
        self.is_plain = False  # Whether it has a number, and is no filler.


class ModuleSite(Site):
    """Its node has a path once it is known to be a module of the project, and not the main one."""

    __slots__ = ()


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    name = frame.f_globals.get("__name__")
    return name if type(name) is str else ""
