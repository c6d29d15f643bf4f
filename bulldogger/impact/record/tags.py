"""What we know of each code object that we watch."""

from __future__ import annotations

from bulldogger.impact.nodes import Node

IS_FUNCTION = 1  # CO_OPTIMIZED, which modules and class bodies lack.


class CodeTag:
    __slots__ = ("is_plain", "node", "number", "outer", "writer")

    def __init__(self, node: Node, outer: CodeTag | None = None) -> None:
        self.node = node
        self.outer = outer  # The function that defines this one.
        self.number = -1  # In the journal; given at the first call.
        self.writer: str | None = None
        self.is_plain = False  # Whether it has a number, and is no state writer.


class ModuleTag(CodeTag):
    """Its node has a path once it is known to be a module of the project, and not the main one."""

    __slots__ = ()
