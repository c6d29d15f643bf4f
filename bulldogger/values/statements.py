"""Which column each value of an SQL statement is for, so that a secret can be hidden by its name.

We do not parse SQL. A value's column is known in `name = ?`, `name IN (?, ?)` and the rows of an
INSERT. Any other, as in `SET password = crypt(?, salt)`, is doubtful if the statement speaks of a
secret at all, since unknown means unsafe.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bulldogger.values.columns import column_lists
from bulldogger.values.names import Names, Secrecy
from bulldogger.values.pairs import Span, pattern

_TOKEN = (
    r"(?s)(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<cast>::\s*\w+(?:\[\])?)"
    r"|[EeXxNn]?'(?P<text>(?:[^']|'')*)'?|\$(?P<tag>[A-Za-z_]*)\$(?P<dollars>.*?)(?:\$(?P=tag)\$|\Z)"
    r"|%\((?P<key>[^)]+)\)[sbt]|[:@](?P<name>[A-Za-z_]\w*)|[$?:](?P<number>\d+)|(?P<next>\?|%[sbt])"
    r"""|(?P<digits>\d[\d.]*)|["`\[]?(?P<word>[^\W\d]\w*)["`\]]?|%%|[<>!=]+|\S"""
)
_TABLE = r"""(?i)\bcreate\s+table\s+(?:if\s+not\s+exists\s+)?(?:\S+\.)?["`\[]?(\w+)[^;]*"""
_COMPARES = frozenset(("=", "==", "!=", "<>", "<", ">", "<=", ">=", "like", "ilike", "is", "in"))
_CLAUSES = ("limit", "offset")


class Slot(NamedTuple):
    """A placeholder, or a literal."""

    key: int | str | None  # Its parameter's position or name. None for a literal.
    span: Span
    column: str | None


class Statement(NamedTuple):
    slots: list[Slot]
    speaks_of_secrets: bool
    fills_unknown_columns: bool  # An INSERT that names none, into a table that we have not seen.


def tables_in(scripts: Iterable[str]) -> dict[str, list[str]]:
    """The columns of each table that these statements create."""
    found = (each for script in scripts for each in pattern(_TABLE).finditer(script))
    return {each[1].lower(): next(column_lists(each[0]), []) for each in found}


def read_statement(sql: str, names: Names, tables: Mapping[str, Sequence[str]]) -> Statement:
    reader = _Reader(tables)
    slots = list(reader.slots(sql))
    speaks = any(names[word] >= Secrecy.WHEN_TEXT for word in reader.words)
    return Statement(slots, speaks, reader.fills_unknown_columns)


class _Reader:
    def __init__(self, tables: Mapping[str, Sequence[str]]) -> None:
        self.words: set[str] = set()
        self.fills_unknown_columns = False
        self._tables = tables
        self._before = ["", "", ""]  # The last tokens.
        self._depth = 0
        self._listed: str | None = None  # The column whose `IN (...)` we are in.
        self._target: list[str] | None = None  # The tokens since INTO.
        self._row: Sequence[str] | None = None  # The columns, while we are in an INSERT's rows.
        self._position = 0

    def slots(self, sql: str) -> Iterator[Slot]:
        count = 0
        for token in pattern(_TOKEN).finditer(sql):
            kind = token.lastgroup
            if kind in ("comment", "cast"):
                continue
            if kind is None or kind == "word":
                self._follow(token[kind or 0], is_word=kind == "word")
                continue
            key: int | str | None = None
            if kind == "next":
                key, count = count, count + 1
            elif kind in ("key", "name", "number"):
                key = int(token[kind][:9]) - 1 if kind == "number" else token[kind]
            yield Slot(key, token.span(kind), self._column())
            self._before = [*self._before[1:], "?"]

    def _column(self) -> str | None:
        if self._row is not None:
            return self._row[self._position] if self._position < len(self._row) else None
        last = self._before[-1].lower()
        return last if last in _CLAUSES else self._listed or self._compared()

    def _compared(self) -> str | None:
        """The `name` in `name =` and `name NOT LIKE`."""
        *earlier, last = self._before
        name = earlier[0] if earlier[1].lower() == "not" else earlier[1]
        return name if last.lower() in _COMPARES and name.isidentifier() else None

    def _follow(self, token: str, *, is_word: bool) -> None:
        lower = token.lower()
        if is_word:
            self.words.add(token)
        if token != ",":
            self._listed = self._compared() if token == "(" else None
        self._depth += (token == "(") - (token == ")")
        if self._row is not None:
            if token == "," and self._depth < 2:
                self._position = self._position + 1 if self._depth else 0
            elif not self._depth and token != ")":
                self._row = None
        elif lower == "into":
            self._target = []
        elif self._target is not None and lower in ("values", "select", "set", ";"):
            columns = self._columns_of(self._target)
            self._row, self._position = columns if lower == "values" else None, 0
            self._target = None
        elif self._target is not None:
            self._target.append(token)
        self._before = [*self._before[1:], token]

    def _columns_of(self, target: list[str]) -> Sequence[str]:
        if "(" in target:
            return [each for each in target[target.index("(") :] if each not in "(,)"]
        columns = self._tables.get("".join(target[-1:]).lower(), ())
        self.words.update(columns)
        self.fills_unknown_columns |= not columns
        return columns
