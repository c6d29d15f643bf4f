"""Open a value: its first items, entries or fields, read through the built-in base class.

The renderer, the search for secrets and the comparison all see values as `Contents`.
"""

import collections
import gc
import os
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from bulldogger.values.classes import (
    Layout,
    base_of,
    concealed_fields,
    field,
    fields_of,
    layout_of,
)

_MOST_SORTED = 1000


class Contents(NamedTuple):
    """A named tuple, since one is made for every container and a dataclass costs twice as much."""

    opening: str
    closing: str
    unit: Literal["items", "entries", "fields"]
    keys: Sequence[Any]  # Empty for items. A field without a name has the key "".
    values: Sequence[Any]  # These may be `Contents` themselves.
    total: int
    concealed: frozenset[str] = frozenset()
    numeric: bool = False  # All its values are numbers, also those that are not listed.
    unshown: Sequence[Any] = ()  # Not worth showing, yet to be searched for secrets.


class Verbatim(NamedTuple):
    """Text of ours among a value's contents, shown without quotes."""

    text: str


Opener = Callable[[Any, Layout, int], Contents]


def items(values: Sequence[Any], total: int, opening: str = "[", closing: str = "]") -> Contents:
    return Contents(opening, closing, "items", (), values, total)


def start_of(start: str | bytes, length: int) -> Any:
    """Text of which we have kept only the start."""
    return start if len(start) == length else items([start], 1, "", f", cut from {length}")


def call(
    name: str, fields: Sequence[tuple[str, Any]], concealed: frozenset[str] = frozenset()
) -> Contents:
    """`Name(positional, field=value)`"""
    keys, values = zip(*fields, strict=True) if fields else ((), ())
    return Contents(name + "(", ")", "fields", keys, values, len(keys), concealed)


def open_list(value: Any, limit: int) -> Contents:
    return Contents(
        "[", "]", "items", (), list.__getitem__(value, slice(limit)), list.__len__(value)
    )


def open_tuple(value: Any, limit: int) -> Contents:
    total = tuple.__len__(value)
    values = tuple.__getitem__(value, slice(limit))
    return Contents("(", ",)" if total == 1 else ")", "items", (), values, total)


def open_dict(value: Any, limit: int) -> Contents:
    # One C call, so that another thread cannot change the dict between keys and values.
    entries = list(islice(dict.items(value), limit))
    keys, values = zip(*entries, strict=True) if entries else ((), ())
    return Contents("{", "}", "entries", keys, values, dict.__len__(value))


def open_set(value: Any, limit: int) -> Contents:
    """Sorted where that is cheap, so that the text does not depend on the hash seed."""
    base: Any = set if issubclass(type(value), set) else frozenset
    total = base.__len__(value)
    members = list(islice(base.__iter__(value), total if total <= _MOST_SORTED else limit))
    if all(type(each) is str for each in members) or all(type(each) is int for each in members):
        members.sort()
    return items(members[:limit], total, "{", "}") if total else items((), 0, "set(", ")")


def open_object(value: Any, layout: Layout, *leading: Any) -> Contents:
    """The object by its fields, after what its built-in base holds."""
    fields = fields_of(value, layout)
    positional = [("", each) for each in leading]
    return call(layout.name, positional + fields, concealed_fields(layout, fields))


def _subclass(open_base: Callable[[Any, int], Contents]) -> Opener:
    return lambda value, layout, limit: open_object(value, layout, open_base(value, limit))


def _any_set(value: Any, layout: Layout, limit: int) -> Contents:
    members = open_set(value, limit)
    return open_object(value, layout, members) if members.total else open_object(value, layout)


def _tuple_subclass(value: Any, layout: Layout, limit: int) -> Contents:
    if layout.tuple_fields:
        fields = list(zip(layout.tuple_fields, tuple.__iter__(value), strict=False))
        return call(
            layout.name, fields + fields_of(value, layout), concealed_fields(layout, fields)
        )
    if layout.slots:  # os.stat_result, time.struct_time
        return open_object(value, layout)
    return open_object(value, layout, open_tuple(value, limit))


def _ordered_dict(value: Any, layout: Layout, limit: int) -> Contents:
    entries = open_dict(value, limit)
    # Its own order hashes each key, which is only safe for plain ones.
    if entries.total <= _MOST_SORTED and all(
        type(key) is str or type(key) is int for key in dict.keys(value)
    ):
        keys = list(islice(collections.OrderedDict.__iter__(value), limit))
        entries = entries._replace(keys=keys, values=[dict.__getitem__(value, k) for k in keys])
    return open_object(value, layout, entries)


def _default_dict(value: Any, layout: Layout, limit: int) -> Contents:
    fields = [each for each in fields_of(value, layout) if each[0] != "default_factory"]
    return call(layout.name, [("", open_dict(value, limit)), *fields])


def _iterable(base_key: str) -> Opener:
    def open_iterable(value: Any, layout: Layout, limit: int) -> Contents:
        base = base_of(value, layout, base_key)
        first = list(islice(base.__iter__(value), limit))
        return open_object(value, layout, items(first, base.__len__(value)))

    return open_iterable


def _mapping_proxy(value: Any, layout: Layout, limit: int) -> Contents:
    return call(layout.name, [("", gc.get_referents(value)[0])])


def _environ(value: Any, layout: Layout, limit: int) -> Contents:
    raw = open_dict(field(value, "_data"), limit)
    keys, values = ([os.fsdecode(each) for each in side] for side in (raw.keys, raw.values))
    return call("environ", [("", raw._replace(keys=keys, values=values))])


def open_exception(value: Any, layout: Layout, limit: int) -> Contents:
    arguments = BaseException.__dict__["args"].__get__(value)[:limit]
    # Built-in exceptions repeat their arguments in slots, and leave the other slots None.
    fields = [
        (name, each)
        for name, each in fields_of(value, layout)
        if each is not None
        and name != "exceptions"
        and not any(each is argument for argument in arguments)
    ]
    return call(layout.name, [*(("", each) for each in arguments), *fields], layout.hidden)


def _mock(value: Any, layout: Layout, limit: int) -> Contents:
    state = {
        "name": field(value, "_mock_name") or field(value, "_mock_new_name") or None,
        "spec": field(value, "_spec_class"),
        "call_count": field(value, "_mock_call_count") or None,
        "call_args": field(value, "_mock_call_args"),
        "calls": _calls_of_children(value, limit),
        "return_value": field(value, "_mock_return_value"),
        "side_effect": field(value, "_mock_side_effect"),
    }
    fields = [
        (name, each)
        for name, each in state.items()
        if each is not None and "unittest._SentinelObject" not in layout_of(type(each)).lineage
    ]
    fields += [
        (name, each)
        for name, each in fields_of(value, layout)
        if not name.startswith(("_", "method_calls"))
    ]
    return call(layout.name, fields)


def _calls_of_children(mock: Any, limit: int) -> Contents | None:
    """With the mock's own, in order. None if there are no others."""
    calls = field(mock, "_mock_mock_calls")
    if not issubclass(type(calls), list):
        return None
    found = open_list(calls, limit)
    return found if found.total > (field(mock, "_mock_call_count") or 0) else None


def _mock_call(value: Any, layout: Layout, limit: int) -> Contents:
    *name, positional, keywords = tuple.__iter__(value)
    label = ".".join(["call", *(each for each in name if type(each) is str and each)])
    return call(label, [*(("", each) for each in positional[:limit]), *dict.items(keywords)])


def _future(value: Any, layout: Layout, limit: int) -> Contents:
    """Reads `_result` and `_exception`: the methods would mark the exception as retrieved."""
    base = base_of(value, layout, "asyncio.Future")
    found = [
        (name[1:], base.__dict__[name].__get__(value))
        if name in base.__dict__ and hasattr(base.__dict__[name], "__get__")
        else (name[1:], field(value, name))
        for name in ("_state", "_result", "_exception")
    ]
    return call(layout.name, [(name, each) for name, each in found if each is not None])


def _behave_context(value: Any, layout: Layout, limit: int) -> Contents:
    """What the steps have stored, which behave keeps in a stack of layers."""
    stored = {name: each for layer in field(value, "_stack")[::-1] for name, each in layer.items()}
    origins = field(value, "_origin")
    users = [name for name in stored if field(origins.get(name), "_name_") == "USER"]
    return call(layout.name, [(name, stored[name]) for name in users])


def _only(*names: str) -> Opener:
    """For classes whose other fields are plumbing."""
    return lambda value, layout, limit: call(
        layout.name, [(name.lstrip("_"), field(value, name)) for name in names]
    )


OPENERS: dict[str, Opener] = {
    "builtins.list": _subclass(open_list),
    "builtins.dict": _subclass(open_dict),
    "builtins.tuple": _tuple_subclass,
    "builtins.set": _any_set,
    "builtins.frozenset": _any_set,
    "builtins.dict_keys": _iterable("builtins.dict_keys"),
    "builtins.dict_values": _iterable("builtins.dict_values"),
    "builtins.dict_items": _iterable("builtins.dict_items"),
    "builtins.mappingproxy": _mapping_proxy,
    "builtins.BaseException": open_exception,
    "collections.OrderedDict": _ordered_dict,
    "collections.defaultdict": _default_dict,
    "collections.deque": _iterable("collections.deque"),
    "array.array": _iterable("array.array"),
    "os._Environ": _environ,
    "unittest.NonCallableMock": _mock,
    "unittest._Call": _mock_call,
    "mock.NonCallableMock": _mock,
    "mock._Call": _mock_call,
    "asyncio.Future": _future,
    "behave.Context": _behave_context,
    "fastapi.ValidationException": _only("_errors"),
    "logging.Logger": _only("name", "level"),
    "threading.Thread": _only("_name"),
}
