"""A file's lines as statements. The interpreter jumps about within a statement of several lines."""

import ast
import contextlib

from bulldogger.source.parse import SourceError, parse, read_source


class Statements:
    """A statement goes by its first line. In a file that cannot be parsed, each line is one."""

    def __init__(self, file: str) -> None:
        self._starts: dict[int, int] = {}
        self.loops: dict[int, int] = {}  # The first line -> the last of its body.
        self._withs: dict[int, int] = {}
        with contextlib.suppress(SourceError):
            for node in ast.walk(parse(read_source(file))):  # Inner statements come later.
                self._add(node.pattern if isinstance(node, ast.match_case) else node)

    def start_of(self, line: int) -> int:
        return self._starts.get(line, line)

    def is_step(self, before: int, start: int) -> bool:
        """False within one statement, and on the way out of a `with` block."""
        return before != start and not start < before <= self._withs.get(start, 0)

    def _add(self, node: ast.AST) -> None:
        if isinstance(node, ast.stmt | ast.ExceptHandler | ast.pattern):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            self._starts |= dict.fromkeys(range(first, (node.end_lineno or 0) + 1), node.lineno)
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            if node.body[0].lineno > node.lineno:
                self.loops[node.lineno] = node.body[-1].end_lineno or 0
        elif isinstance(node, ast.With | ast.AsyncWith):
            self._withs[node.lineno] = node.end_lineno or 0
