"""A query's statement and parameters as evidence, each value hidden or shown by its column."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bulldogger.evidence.timeline.events import Query
from bulldogger.evidence.timeline.sql import LONGEST_STATEMENT
from bulldogger.values.classes import is_exactly
from bulldogger.values.contents import Contents, call
from bulldogger.values.names import may_be_key
from bulldogger.values.redact import REDACTED, as_text
from bulldogger.values.statements import Statement, read_statement
from bulldogger.values.walk import HIDDEN, Walk


class Screened(NamedTuple):
    """Still to be scrubbed and rendered."""

    statement: str
    parameters: list[Contents]


def screen(query: Query, tables: Mapping[str, Sequence[str]], walk: Walk) -> Screened:
    """The secrets among the values are learnt, since an error or a log line may quote them."""
    text = query.statement
    walk.redactor.learn_columns(text)
    found = read_statement(text, walk.redactor.names, tables)
    if len(text) > LONGEST_STATEMENT:  # The rest may name a secret.
        found = found._replace(speaks_of_secrets=True)
    for key, (start, end), column in reversed(found.slots):
        if key is None and _hides(found, column, text[start:end].replace("''", "'"), walk):
            text = text[:start] + REDACTED + text[end:]
    columns: dict[int | str, str | None] = {}
    for key, _, column in found.slots:
        # One parameter may serve two columns.
        if key is not None and (key not in columns or walk.redactor.names[column or ""]):
            columns[key] = column
    sets = []
    for given in query.parameters:
        fields = []
        for key, value in given.items() if type(given) is dict else enumerate(given):
            column, own_name = columns.get(key), key if type(key) is str else ""
            is_hidden = walk.is_secret(own_name, value) or _hides(found, column, value, walk)
            fields.append((column or own_name, HIDDEN if is_hidden else value))
        sets.append(call("", fields))
    walk.search(*sets)
    return Screened(text, sets)


def _hides(statement: Statement, column: str | None, value: Any, walk: Walk) -> bool:
    if column is not None:
        return walk.is_secret(column, value)
    if not (statement.speaks_of_secrets or statement.fills_unknown_columns):
        return False
    text = as_text(value)
    if text is None:
        return value is not None and not is_exactly(value, bool, int, float)
    if may_be_key(text) or statement.speaks_of_secrets:
        walk.redactor.remember_in_test(text)
    return bool(text) and not text.isdecimal()
