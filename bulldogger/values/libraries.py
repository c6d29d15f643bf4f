"""Rows and validation errors, whose libraries keep each value apart from its name.

Only the libraries' own code runs here.
"""

import sys
from itertools import islice
from typing import Any

from bulldogger.values.classes import Layout, base_of, field, layout_of, namespace_of
from bulldogger.values.contents import Contents, Opener, call, items

_MOST_MODELS = 2000
_MOST_ERRORS = 10_000


def _sqlite_row(value: Any, layout: Layout, limit: int) -> Contents:
    base = base_of(value, layout, "sqlite3.Row")
    return call(layout.name, list(zip(base.keys(value), base.__iter__(value), strict=False)))


def _sqlalchemy_row(value: Any, layout: Layout, limit: int) -> Contents:
    base = base_of(value, layout, "sqlalchemy.BaseRow")
    parent, data = (namespace_of(base)[name].__get__(value) for name in ("_parent", "_data"))
    names = [str.__str__(name or "") for name in field(parent, "_keys")]
    return call(layout.name, list(zip(names, data, strict=False)))


def _validation_error(value: Any, layout: Layout, limit: int) -> Contents:
    """pydantic's. Its message quotes each input, even one that was to become a `SecretStr`."""
    base = base_of(value, layout, "pydantic_core.ValidationError")
    total = base.error_count(value)
    errors = base.errors(value, include_url=False) if total <= _MOST_ERRORS else []
    concealed = _concealed_by_models()
    inputs, complaints = [], []
    for error in islice(errors, limit):
        names = [each for each in error["loc"] if type(each) is str]
        given = error["input"]
        complaints.append(f"{error['msg']} ({'.'.join(map(str, error['loc']))})")
        if type(given) is dict:  # For a missing field, it is all that the model was given.
            keys, values = list(given), list(given.values())
        else:
            keys, values = names or [""], [given] * (len(names) or 1)
        inputs.append(Contents("{", "}", "entries", keys, values, len(keys), concealed))
    fields = [("errors", items(complaints, total)), ("inputs", items(inputs, total))]
    return call(layout.name, fields)


def _concealed_by_models() -> frozenset[str]:
    """The error does not say which model has which field, so the fields of all count."""
    models = [field(sys.modules.get("pydantic.main"), "BaseModel")]
    for model in islice(filter(None, models), _MOST_MODELS):
        models += type.__subclasses__(model)
    return frozenset().union(*(layout_of(each).hidden for each in models[1:_MOST_MODELS]))


OPENERS: dict[str, Opener] = {
    "pydantic_core.ValidationError": _validation_error,
    "sqlalchemy.BaseRow": _sqlalchemy_row,
    "sqlite3.Row": _sqlite_row,
}
