"""Source lines, read past any mock of `open` and without touching `linecache`."""

import functools
import io
import re
import tokenize

from bulldogger.host.unpatched import read_file

_LARGEST_FILE = 20_000_000
_MOST_LINES = 8
_STRING = r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""


@functools.lru_cache(maxsize=200)
def lines_of(path: str) -> list[str]:
    try:
        data = read_file(path, _LARGEST_FILE)
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        text = data.decode(encoding) if len(data) < _LARGEST_FILE else ""
        return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except (OSError, SyntaxError, ValueError):  # Generated code, or a file since changed.
        return []


def line_at(path: str, number: int) -> str:
    lines = lines_of(path)
    return lines[number - 1] if 0 < number <= len(lines) else ""


@functools.lru_cache(maxsize=2000)
def statement_at(path: str, number: int) -> str:
    """The line, and the next few while it has a bracket open."""
    first = line_at(path, number)
    indent = first[: len(first) - len(first.lstrip())]
    lines = []
    depth = 0
    for offset in range(_MOST_LINES):
        lines.append(line_at(path, number + offset).removeprefix(indent).rstrip())
        code = re.sub(_STRING, "", lines[-1]).partition("#")[0]
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        if depth <= 0:
            return "\n".join(lines)
    return "\n".join([*lines, "…"])
