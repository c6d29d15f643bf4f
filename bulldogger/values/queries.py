"""Model instances and unrun queries of Django and SQLAlchemy, from what they have stored.

`str(query)` would compile it, which runs the project's column types and may open a connection. So
a condition reads like a keyword of `filter`: `status='paid'`, `total=gt(5)`. That also lets the
usual rules hide a secret by its column.
"""

from collections.abc import Sequence
from typing import Any

from bulldogger.values.classes import (
    Layout,
    class_attribute,
    class_name,
    concealed_fields,
    field,
    fields_of,
    layout_of,
)
from bulldogger.values.contents import Contents, Opener, Verbatim, call
from bulldogger.values.redact import as_text

Fields = list[tuple[str, Any]]

ALCHEMY_STATE = "_sa_instance_state"
_MOST_CONDITIONS = 20
_MAX_DEPTH = 3


def _is_a(value: Any, key: str) -> bool:
    return key in layout_of(type(value)).lineage


def _name(holder: Any, attribute: str = "name") -> str:
    return as_text(field(holder, attribute), 100) or ""


def _instance(layout: Layout, fields: Fields, state: Any) -> Contents:
    return call(layout.name, fields, concealed_fields(layout, fields))._replace(unshown=[state])


def _django_model(value: Any, layout: Layout, limit: int) -> Contents:
    fields = [each for each in fields_of(value, layout) if each[0] != "_state"]
    return _instance(layout, fields, field(value, "_state"))


def _query_set(value: Any, layout: Layout, limit: int) -> Contents:
    query, rows = field(value, "_query"), field(value, "_result_cache")
    fields: Fields = [("", Verbatim(class_name(field(value, "model"))))]
    fields += _django_conditions(field(query, "where"), 0)
    if waiting := field(value, "_deferred_filter"):  # That of a related manager.
        fields += dict.items(waiting[2])
    fields += [("order_by", order)] if (order := field(query, "order_by")) else []
    return call(layout.name, [*fields, ("rows", Verbatim("<not run>") if rows is None else rows)])


def _django_conditions(node: Any, depth: int) -> Fields:
    if _is_a(node, "django.Lookup"):
        name, operand = class_attribute(type(node), "lookup_name"), field(node, "rhs")
        column = field(node, "lhs")
        column = _name(field(field(column, "lhs", column), "target"))
        if _is_a(operand, "django.Col"):
            operand = Verbatim(_name(field(operand, "target")))
        return [(column, operand if name == "exact" else call(name or "", [("", operand)]))]
    if not _is_a(node, "django.WhereNode") or depth > _MAX_DEPTH:
        return [("", Verbatim(f"<{class_name(type(node))}>"))]
    children = field(node, "children")[:_MOST_CONDITIONS]
    fields = [each for child in children for each in _django_conditions(child, depth + 1)]
    connector = _name(node, "connector")
    if len(fields) > 1 and (connector != "AND" or depth):
        fields = [("", call(connector, fields))]
    return [("", call("NOT", fields))] if field(node, "negated") else fields


def alchemy_model(value: Any, layout: Layout) -> Contents:
    """After a commit its attributes are gone, and reading one would query the database."""
    state = field(value, ALCHEMY_STATE)
    fields = [each for each in fields_of(value, layout) if each[0] != ALCHEMY_STATE]
    if field(state, "expired") and (key := field(state, "key")):
        fields += [("primary_key", key[1]), ("", Verbatim("<expired>"))]
    return _instance(layout, fields, state)


def _statement(value: Any, layout: Layout, limit: int) -> Contents:
    sources = field(value, "_raw_columns") or [field(value, "table")]
    fields: Fields = [("", Verbatim(_name(each))) for each in sources[:limit] if _name(each)]
    given = field(value, "_values")
    for column, operand in list(dict.items(given))[:_MOST_CONDITIONS] if given else ():
        fields.append((as_text(column, 100) or _name(column), _operand(operand, 0)))
    if conditions := _alchemy_conditions(field(value, "_where_criteria", ()), 0):
        fields.append(("", call("where", conditions)))
    return call(layout.name, fields)


def _alchemy_conditions(nodes: Sequence[Any], depth: int) -> Fields:
    fields = []
    for node in nodes[:_MOST_CONDITIONS]:
        node = field(node, "element") if _is_a(node, "sqlalchemy.Grouping") else node
        if _is_a(node, "sqlalchemy.BinaryExpression"):
            name, operand = _operator(node), _operand(field(node, "right"), depth)
            compared = operand if name == "eq" else call(name, [("", operand)])
            fields.append((_name(field(node, "left")), compared))
        else:
            fields.append(("", _operand(node, depth)))
    return fields


def _operand(node: Any, depth: int) -> Any:
    if _is_a(node, "sqlalchemy.BindParameter"):
        return field(node, "value")
    if _is_a(node, "sqlalchemy.TextClause"):
        return node
    if _is_a(node, "sqlalchemy.BooleanClauseList") and depth < _MAX_DEPTH:
        return call(_operator(node).upper(), _alchemy_conditions(field(node, "clauses"), depth + 1))
    return Verbatim(_name(node) or f"<{class_name(type(node))}>")


def _operator(node: Any) -> str:
    operator = field(node, "operator")
    is_function = _is_a(operator, "builtins.function") or type(operator) is type(len)
    return operator.__name__.removesuffix("_op").rstrip("_") if is_function else "op"


def _text_clause(value: Any, layout: Layout, limit: int) -> Contents:
    bound = [(name, field(each, "value")) for name, each in field(value, "_bindparams").items()]
    return call("text", [("", field(value, "text")), *bound[:_MOST_CONDITIONS]])


OPENERS: dict[str, Opener] = {
    "django.Model": _django_model,
    "django.QuerySet": _query_set,
    "sqlalchemy.Select": _statement,
    "sqlalchemy.UpdateBase": _statement,
    "sqlalchemy.Query": _statement,
    "sqlalchemy.TextClause": _text_clause,
}
