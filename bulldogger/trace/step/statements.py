"""A file's lines as statements. The interpreter jumps about within a statement of several lines."""

import ast
import contextlib

from bulldogger.source.parse import SourceError, parse, read_source


class Statements:
    """A statement goes by its first line. In a file that cannot be parsed, each line is one."""

    def __init__(self, file: str) -> None:
        self._starts: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self.loops: dict[int, int] = {}  # The first line -> the last of its body.
        self._withs: dict[int, int] = {}
        with contextlib.suppress(SourceError):
            for node in ast.walk(parse(read_source(file))):  # Inner statements come later.
                self._add(node)

    def start_of(self, line: int) -> int:
        return self._starts.get(line, line)

    def end_of(self, start: int) -> int:
        """Of a compound statement, the last line before its body."""
        return max(start, self._ends.get(start, start))

    def is_step(self, before: int, start: int) -> bool:
        """False within one statement, and on the way out of a `with` block."""
        return before != start and not start < before <= self._withs.get(start, 0)

    def _add(self, node: ast.AST) -> None:
        if isinstance(node, ast.match_case):  # Its pattern and guard are one step.
            start = node.pattern.lineno
            self._span(start, start, max(start, _first_line(node.body[0]) - 1))
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            body = [node.cases[0].pattern] if isinstance(node, ast.Match) else []
            body = getattr(node, "body", body)
            last = node.end_lineno or 0
            self._span(_first_line(node), node.lineno, last)
            if body:
                self._ends[node.lineno] = _first_line(body[0]) - 1
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            if node.body[0].lineno > node.lineno:
                self.loops[node.lineno] = node.body[-1].end_lineno or 0
        elif isinstance(node, ast.With | ast.AsyncWith):
            self._withs[node.lineno] = node.end_lineno or 0

    def _span(self, first: int, start: int, last: int) -> None:
        self._starts |= dict.fromkeys(range(first, last + 1), start)
        self._ends[start] = last


def _first_line(node: ast.stmt | ast.ExceptHandler | ast.pattern) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
