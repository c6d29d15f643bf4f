"""The one cache of source text. It reads past any mock of `open`, and leaves `linecache` alone."""

import functools
import re

from bulldogger.source.parse import SourceError, read_lines, status_of

_MOST_LINES = 8
_STRING = r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""


class SourceText:
    """One version of a file. It has no lines if it cannot be read, as generated code cannot."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.statement = functools.cache(self._statement)

    def line(self, number: int) -> str:
        return self.lines[number - 1].rstrip("\n") if 0 < number <= len(self.lines) else ""

    def _statement(self, number: int) -> str:
        """The line, and the next few while it has a bracket open."""
        first = self.line(number)
        indent = first[: len(first) - len(first.lstrip())]
        lines = []
        depth = 0
        for offset in range(_MOST_LINES):
            lines.append(self.line(number + offset).removeprefix(indent).rstrip())
            code = re.sub(_STRING, "", lines[-1]).partition("#")[0]
            depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
            if depth <= 0:
                return "\n".join(lines)
        return "\n".join([*lines, "…"])


_NO_TEXT = SourceText([])


def text_of(path: str) -> SourceText:
    """As the file is now: one process may run the tests again after an edit."""
    try:
        status = status_of(path)
        return _read(path, status.st_mtime_ns, status.st_size)
    except (SourceError, SyntaxError, ValueError):
        return _NO_TEXT


def line_at(path: str, number: int) -> str:
    return text_of(path).line(number)


def statement_at(path: str, number: int) -> str:
    return text_of(path).statement(number)


@functools.lru_cache(maxsize=200)
def _read(path: str, *version: int) -> SourceText:
    return SourceText(read_lines(path))
