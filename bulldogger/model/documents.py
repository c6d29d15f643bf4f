"""The one reader of the JSON that we write. A file may be newer than we are, cut, or edited.

Each kind of document is a `TypedDict`. That gives mypy its fields, and `checked` holds data against
the same declaration, so that no code further on need doubt a field. Unknown fields are let through,
since a later release may add some.
"""

import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from bulldogger.host.isolation import our_imports
from bulldogger.host.unpatched import read_file

Json = dict[str, Any]  # For data that we only pass on.
T = TypeVar("T")
Check = Callable[[Any], bool]

_LARGEST_FILE = 200_000_000


class Unreadable(Exception):
    """Its text says why, and can follow "FILE is damaged: "."""


def read_document(path: str, shape: type[T], kind: str, version: int | None = None) -> T:
    """`kind` reads like "an evidence file". `version` is the newest that we know."""
    try:
        data = orjson.loads(read_file(path, _LARGEST_FILE).removeprefix(b"\xef\xbb\xbf"))
    except OSError as error:
        raise Unreadable(error.strerror or "cannot be read") from None
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"not valid JSON (line {error.lineno})") from None
    return checked(data, shape, kind, version)


def checked(data: Any, shape: type[T], kind: str, version: int | None = None) -> T:
    found = data.get("schema_version") if type(data) is dict else None
    if version is not None and type(found) is int and found > version:
        raise Unreadable(f"written by a newer bulldogger (schema version {found})")
    if check_for(typing.cast(Any, shape))(data):
        return typing.cast(T, data)
    fields = _fields_of(shape) if typing.is_typeddict(shape) and type(data) is dict else {}
    wrong = [name for name, check in fields.items() if name in data and not check(data[name])]
    is_ours = wrong and "kind" not in wrong
    raise Unreadable(f"its `{wrong[0]}` is malformed" if is_ours else f"not {kind}")


@functools.cache
def check_for(shape: Any) -> Check:
    """Whether data has this shape. Made once, since a run may have thousands of files."""
    origin, parts = typing.get_origin(shape), typing.get_args(shape)
    if shape is Any:
        return lambda data: True
    if typing.is_typeddict(shape):
        return _record_check(shape)
    if origin is typing.Literal:
        return lambda data: data in parts
    if plain := _plain_types(shape):
        return lambda data: type(data) in plain
    if origin is typing.Union or origin is types.UnionType:
        checks = [*map(check_for, parts)]
        return lambda data: any(check(data) for check in checks)
    if origin is tuple:  # Of plain types, written as a list.
        return lambda data: type(data) is list and tuple(map(type, data)) == parts
    item = check_for(parts[-1])
    if origin is dict:
        return lambda data: type(data) is dict and all(map(item, data.values()))
    return lambda data: type(data) is list and all(map(item, data))


def _record_check(shape: Any) -> Check:
    required = shape.__required_keys__
    plain: dict[str, frozenset[type]] = {}
    nested: dict[str, Check] = {}

    def check(data: Any) -> bool:
        if not (plain or nested):  # Not sooner, since a shape may hold itself.
            hints = _hints_of(shape)
            plain.update({k: found for k, hint in hints.items() if (found := _plain_types(hint))})
            nested.update({k: check_for(hint) for k, hint in hints.items() if k not in plain})
        if type(data) is not dict or not data.keys() >= required:
            return False
        for name, value in data.items():
            if name in plain:
                if type(value) not in plain[name]:
                    return False
            elif name in nested and not nested[name](value):
                return False
        return True

    return check


def _plain_types(shape: Any) -> frozenset[type]:
    """The types of a scalar, or of a choice of scalars. Empty for any other shape."""
    is_union = typing.get_origin(shape) in (typing.Union, types.UnionType)
    choices = set(typing.get_args(shape) if is_union else [shape])
    if not choices <= {str, int, float, bool, types.NoneType}:
        return frozenset()
    return frozenset(choices | {int} if float in choices else choices)


def _fields_of(shape: Any) -> dict[str, Check]:
    return {name: check_for(hint) for name, hint in _hints_of(shape).items()}


def _hints_of(shape: Any) -> dict[str, Any]:
    with our_imports:
        return typing.get_type_hints(shape)
