"""Standard value types that read as one piece: numbers, dates, enums, functions and the like.

Classes are recognised by name, so none of their modules is imported. Where a type's own `repr`
would reach other objects, or cut text before we scrub it, the value is opened instead.
"""

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.host.unpatched import real
from bulldogger.values.classes import (
    Discretion,
    Layout,
    base_of,
    class_name,
    field,
    full_class_name,
    instance_dict,
)
from bulldogger.values.contents import Contents, Verbatim, call, open_object

Describer = Callable[[Any, Layout, int], "str | Contents"]

# Up to this size an integer prints under any limit that `sys.set_int_max_str_digits` allows.
_MOST_EXACT_BITS = 2000
_DIGITS_PER_BIT = 0.30103


def integer(value: int) -> str:
    if value.bit_length() <= _MOST_EXACT_BITS:
        return repr(value)
    sign = "negative " if value < 0 else ""
    return f"<{sign}int of about {digits(value)} digits, {value.bit_length()} bits>"


def digits(value: int) -> int:
    return int(value.bit_length() * _DIGITS_PER_BIT) + 1


def _base_repr(key: str) -> Describer:
    """For C types, whose `repr` reads only their own memory."""
    return lambda value, layout, limit: str(base_of(value, layout, key).__repr__(value))


def _exact_repr(key: str) -> Describer:
    """For library classes written in Python, where a subclass could override what `repr` calls."""
    return lambda value, layout, limit: (
        re.sub(r" at 0x[0-9A-Fa-f]+", "", repr(value))
        if layout.lineage[0] == key
        else open_object(value, layout)
    )


def _scalar_subclass(plain: Callable[[Any], object]) -> Describer:
    def describe(value: Any, layout: Layout, limit: int) -> Contents:
        contents = open_object(value, layout, plain(value))
        if layout.discretion is Discretion.TEXT:  # class Password(str)
            return contents._replace(concealed=contents.concealed | {""})
        return contents

    return describe


def _enum(value: Any, layout: Layout, limit: int) -> str | Contents:
    name = field(value, "_name_")
    if type(name) is str:
        return f"{layout.name}.{printable(name)}"
    return call(layout.name, [("", field(value, "_value_"))])


def _moment(key: str, *parts: str) -> Describer:
    """A datetime or a time. Its `repr` would run that of its tzinfo."""

    def describe(value: Any, layout: Layout, limit: int) -> str | Contents:
        base = base_of(value, layout, key)
        zone = base.tzinfo.__get__(value)
        if zone is None:
            return str(base.__repr__(value))
        numbers = [getattr(base, part).__get__(value) for part in parts]
        while len(numbers) > len(parts) - 2 and not numbers[-1]:
            numbers.pop()
        name = key if layout.lineage[0] == key else layout.name
        return call(name, [("", Verbatim(", ".join(map(str, numbers)))), ("tzinfo", zone)])

    return describe


def _path(value: Any, layout: Layout, limit: int) -> Contents:
    text = field(value, "_str")
    if type(text) is not str:
        parts = field(value, "_raw_paths") or field(value, "_parts") or ["."]
        text = real.join(*(str.__str__(part) for part in parts))
    return call(layout.name, [("", text)])


def uuid_text(value: Any) -> str:
    digits = f"{int.__int__(field(value, 'int')):032x}"
    groups = (digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:])
    return "-".join(groups)


def _fraction(value: Any, layout: Layout, limit: int) -> Contents:
    return call(layout.name, [("", field(value, "_numerator")), ("", field(value, "_denominator"))])


def _pattern(value: re.Pattern[Any], layout: Layout, limit: int) -> Contents:
    flags = re.RegexFlag(value.flags & ~re.UNICODE)
    shown = [("", Verbatim(repr(flags)))] if flags else []
    return call("re.compile", [("", value.pattern), *shown])


def _match(value: re.Match[Any], layout: Layout, limit: int) -> Contents:
    return call("re.Match", [("span", value.span()), ("match", value[0])])


def _named(kind: str) -> Describer:
    return lambda value, layout, limit: f"<{kind} {printable(value.__qualname__)}>"


def _method(value: Any, layout: Layout, limit: int) -> str:
    function = value.__func__
    name = function.__name__ if type(function) is type(_method) else class_name(type(function))
    owner = value.__self__
    cls = owner if issubclass(type(owner), type) else type(owner)
    return f"<bound method {class_name(cls)}.{printable(name)}>"


def _module(value: ModuleType, layout: Layout, limit: int) -> str:
    name = instance_dict(value).get("__name__")
    return f"<module {name!r}>" if type(name) is str else "<module>"


def by_type(value: Any, layout: Layout, limit: int) -> str:
    return f"<{layout.name}>"


def by_fields(value: Any, layout: Layout, limit: int) -> str | Contents:
    contents = open_object(value, layout)
    # `Name()` would say that it is empty, when its state may only be out of our reach.
    return contents if contents.total else f"<{layout.name}>"


def _stream(value: Any, layout: Layout, limit: int) -> str | Contents:
    return (by_type if layout.lineage[0].startswith("io.") else by_fields)(value, layout, limit)


def _approx(value: Any, layout: Layout, limit: int) -> Contents:
    return call("approx", [("", field(value, "expected"))])


APPROX = ("_pytest.ApproxBase", "pytest.Approx")
_TIME = ("hour", "minute", "second", "microsecond")
_C_TYPES = (
    *("builtins.complex", "builtins.range", "builtins.ellipsis", "builtins.NotImplementedType"),
    *("decimal.Decimal", "datetime.date", "datetime.timedelta", "datetime.timezone"),
)
_LIBRARY_TYPES = (
    *("zoneinfo.ZoneInfo", "thread.lock", "thread.RLock", "pandas.NaTType", "pandas.NAType"),
    *(f"ipaddress.IPv{n}{kind}" for n in (4, 6) for kind in ("Address", "Network", "Interface")),
    *("pandas.Timedelta", "pandas.Period", "pandas.Interval", "unittest._ANY"),
)

DESCRIBERS: dict[str, Describer] = {
    **{key: _base_repr(key) for key in _C_TYPES},
    **{key: _exact_repr(key) for key in _LIBRARY_TYPES},
    "builtins.int": _scalar_subclass(int.__int__),
    "builtins.float": _scalar_subclass(float.__float__),
    "builtins.str": _scalar_subclass(str.__str__),
    "builtins.bytes": _scalar_subclass(bytes.__bytes__),
    "builtins.type": lambda value, layout, limit: f"<class '{full_class_name(value)}'>",
    "builtins.function": _named("function"),
    "builtins.generator": _named("generator"),
    "builtins.coroutine": _named("coroutine"),
    "builtins.async_generator": _named("async generator"),
    "builtins.builtin_function_or_method": lambda value, layout, limit: (
        f"<built-in function {value.__name__}>"
    ),
    "builtins.method": _method,
    "builtins.module": _module,
    "builtins.memoryview": lambda value, layout, limit: f"<memoryview of {value.nbytes} bytes>",
    "builtins.code": by_type,
    "builtins.frame": by_type,
    "builtins.traceback": by_type,
    "builtins.property": by_type,
    "asyncio.AbstractEventLoop": by_type,
    "datetime.datetime": _moment("datetime.datetime", "year", "month", "day", *_TIME),
    "datetime.time": _moment("datetime.time", *_TIME),
    "enum.Enum": _enum,
    "fractions.Fraction": _fraction,
    "io._IOBase": _stream,
    "pathlib.PurePath": _path,
    "re.Match": _match,
    "re.Pattern": _pattern,
    "sqlite3.Connection": by_type,
    "uuid.UUID": lambda value, layout, limit: f"{layout.name}('{uuid_text(value)}')",
    **dict.fromkeys(APPROX, _approx),
}
