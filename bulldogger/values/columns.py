"""Which places of a database row are secret. A row is a bare tuple: its names are in the SQL."""

import re
from collections.abc import Iterator, Sequence

from bulldogger.values.names import Names, Secrecy
from bulldogger.values.pairs import Span, pattern

_LONGEST_STATEMENT = 10_000
_VERBS = ("select", "insert", "update", "create")
_COLUMN_LIST = (
    r"(?is)\bselect\s+(?:distinct\s+)?(.{1,4000}?)\s+from\s"
    r"|\b(?:into|create\s+table(?:\s+if\s+not\s+exists)?)\s+[^\s(]{1,200}\s*"
    r"\(((?:[^()]|\([^()]{0,200}\)){1,4000})\)"
)
_PLACEHOLDER = r"""(?i)(\w{1,100})["`\]]?\s*(?:=|like)\s*(?:\?|%s|\$\d+)|\?|%s|\$\d+"""
_INSERT = r"(?i)\binto\s+[^\s(]{1,200}\s*\(([^()]{1,4000})\)\s*values\s*"
_SQL_TOKEN = r"\\?'((?:[^'\\]|''|\\(?!'))*)(?:\\?'|$)|[(),;]|\w+"
_CONSTRAINTS = ("primary", "foreign", "unique", "check", "constraint")


class Columns:
    """Known for one test at a time, since any tuple of the right length may be taken for a row."""

    def __init__(self, names: Names) -> None:
        self._names = names
        # By a row's length: each secret place, and whether the test is known to use such rows.
        self._places: dict[int, dict[int, bool]] = {}
        self.count = 0  # Goes up with each new place.

    def forget(self) -> None:
        self._places.clear()

    def secret_among(self, length: int) -> Sequence[tuple[int, bool]]:
        return tuple(self._places[length].items()) if length in self._places else ()

    def learn(self, columns: Sequence[str], *, is_in_use: bool) -> bool:
        """True if that is news."""
        count = self.count
        for position, name in enumerate(columns):
            if self._names[name] >= Secrecy.WHEN_TEXT:
                places = self._places.setdefault(len(columns), {})
                if position not in places or is_in_use > places[position]:
                    places[position] = is_in_use
                    self.count += 1
        return self.count > count


def is_statement(text: str) -> bool:
    return text[:30].lstrip().lower().startswith(_VERBS)


def columns_in(sql: str) -> Iterator[list[str]]:
    """The names for each kind of row that a statement reads or writes, or takes as parameters."""
    yield from column_lists(sql[:_LONGEST_STATEMENT])
    yield pattern(_PLACEHOLDER).findall(sql[:_LONGEST_STATEMENT])


def inserted_secrets(text: str, names: Names) -> Iterator[Span]:
    """In `INSERT INTO users (name, password) VALUES ('ann', 'hunter22'), (...)`."""
    for insert in pattern(_INSERT).finditer(text):
        columns = [names[name] >= Secrecy.WHEN_TEXT for name in re.findall(r"\w+", insert[1])]
        position = depth = 0
        for token in pattern(_SQL_TOKEN).finditer(text, insert.end()) if any(columns) else ():
            depth += (token[0] == "(") - (token[0] == ")")
            if token[0] == "," and depth < 2:
                position = position + 1 if depth else 0
            elif token[1] and position < len(columns) and columns[position]:
                yield token.span(1)
            elif depth <= 0 and token[0] != ")":
                break


def column_lists(text: str) -> Iterator[list[str]]:
    """Those that the text spells out. It may be a whole source file."""
    for selected, declared in pattern(_COLUMN_LIST).findall(text):
        parts = re.sub(r"\([^()]*\)", "", selected or declared).split(",")
        words = [re.findall(r"\w+", part) or [""] for part in parts]
        if selected:  # `users.password`, or `pw AS password`
            yield [each[-1] for each in words]
        else:  # `password TEXT NOT NULL`
            yield [each[0] for each in words if each[0].lower() not in _CONSTRAINTS]
