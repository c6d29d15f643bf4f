import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import gc
import pathlib
import re
import types
import uuid
import weakref
from unittest import mock

import attrs
import numpy as np
import pandas as pd
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bulldogger.values.difference import ABSENT, NoDifference, first_difference
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer


def renderer(limit=200):
    return Renderer(Redactor(), limit)


class Colour(enum.IntEnum):
    RED = 1


@dataclasses.dataclass
class Order:
    id: int
    rows: list
    note: str = dataclasses.field(default="private", repr=False)


@dataclasses.dataclass
class Stamped:
    time: int = dataclasses.field(compare=False)
    value: int = 0


NOON = datetime.datetime(2020, 1, 2, 12, tzinfo=datetime.UTC)


@attrs.define
class Point:
    x: int
    label: str = attrs.field(default="private", repr=False)


class User(pydantic.BaseModel, extra="allow"):
    name: str
    pin: pydantic.SecretStr
    note: str = pydantic.Field("private", repr=False)


class OneSlot:
    __slots__ = "size"

    def __init__(self):
        self.size = 3


class Tagged(dict):
    def __init__(self):
        super().__init__(a=1)
        self.tag = "x"


class Markup(str):
    pass


def reordered():
    table = collections.OrderedDict(a=1, b=2)
    table.move_to_end("a")
    return table


def called_mock():
    fake = mock.Mock(name="send", return_value=3)
    fake(1, to="ann")
    return fake


@pytest.mark.parametrize(
    "value",
    [
        decimal.Decimal("1.50"),
        datetime.date(2020, 1, 2),
        datetime.datetime(2020, 1, 2, 3, 4, 5, tzinfo=datetime.UTC),
        datetime.time(1, 2),
        datetime.timedelta(days=1),
        fractions.Fraction(1, 3),
        pathlib.PurePosixPath("/a") / "b",
        uuid.UUID(int=7),
        re.compile("a+", re.IGNORECASE),
        collections.deque([1]),
        collections.Counter("aab"),
        collections.namedtuple("Pair", "a b")(1, 2),
        frozenset({1}),
        range(3),
        bytearray(b"x"),
        ValueError("x", 1),
        types.MappingProxyType({1: 2}),
    ],
    ids=repr,
)
def test_standard_types_read_like_their_repr(value):
    assert renderer().entry("value", value) == {"value": repr(value)}


@pytest.mark.parametrize(
    "value, text",
    [
        (Colour.RED, "Colour.RED"),
        (Order(7, [1]), "Order(id=7, rows=[1], note=[REDACTED])"),
        (Point(1), "Point(x=1, label=[REDACTED])"),
        (
            User(name="ann", pin="1", age=3),
            "User(age=3, name='ann', pin=[REDACTED], note=[REDACTED])",
        ),
        (OneSlot(), "OneSlot(size=3)"),
        (Tagged(), "Tagged({'a': 1}, tag='x')"),
        (Markup("<b>"), "Markup('<b>')"),
        (reordered(), "OrderedDict({'b': 2, 'a': 1})"),
        ({"b", "a"}, "{'a', 'b'}"),
        (
            called_mock(),
            "Mock(name='send', call_count=1, call_args=call(1, to='ann'), return_value=3)",
        ),
        (np.eye(2), "ndarray(shape=(2, 2), dtype=float64, [1.0, 0.0, 0.0, 1.0])"),
        (np.float32(0.1), "np.float32(0.1)"),
        (pd.Series([1, 2], name="n"), "Series(shape=(2,), dtype=int64, n=[1, 2])"),
        (
            pd.DataFrame({"n": range(99), "password": 1.5}),
            "DataFrame(shape=(99, 2), {'n': [0, 1, 2, 3, 4, … (99 items)], "
            "'password': [REDACTED]}, dtypes=[int64, float64])",
        ),
    ],
    ids=lambda each: each[:20] if type(each) is str else "",
)
def test_objects_read_by_their_contents_and_fields(value, text):
    assert renderer().text(value) == text


def test_a_large_field_leaves_room_for_the_others():
    text = renderer(60).text(types.SimpleNamespace(rows=[[n] * 9 for n in range(9)], id=7))
    assert text.startswith("SimpleNamespace(rows=[") and text.endswith(", id=7)")


def test_flags_give_way_to_other_fields():
    token = types.SimpleNamespace(**{f"is_kind_{n}": False for n in range(9)}, text="select")
    assert renderer(60).text(token).startswith("SimpleNamespace(text='select', ")


def test_no_hook_of_a_class_or_its_metaclass_runs():
    ran = []
    hooks = (
        "__repr__ __str__ __len__ __iter__ __eq__ __bool__ __getitem__ __getattribute__ __index__"
    )

    def spies(base):
        def spy(name):
            return lambda *args: ran.append(name) or getattr(base, name)(*args)

        return {name: spy(name) for name in [*hooks.split(), "__hash__", "__format__"]}

    meta = type("Meta", (type,), spies(type))
    arguments = {
        **dict.fromkeys((object, Exception, collections.OrderedDict, collections.deque), ()),
        **{base: ([(1, 2)],) for base in (list, dict, tuple, set, frozenset)},
        **dict.fromkeys((str, int, float, decimal.Decimal, pathlib.PurePosixPath), ("1",)),
        bytes: (1,),
        datetime.date: (2020, 1, 2),
        datetime.tzinfo: (),
        np.ndarray: ((2,),),
    }
    made = [meta("Spy", (base,), spies(base))(*args) for base, args in arguments.items()]
    made += [type(made[0]), datetime.datetime(2020, 1, 2, tzinfo=made[-2]), {made[0]: 1}]
    ran.clear()
    for index in range(len(made)):
        for name in ("value", "password", "token"):
            assert "unreadable" not in renderer().text(made[index], name)
        first_difference([made[index]], [made[index - 1]], renderer())
    assert ran == []


def test_rendering_keeps_no_class_alive():
    cls = type("Passing", (), {"__slots__": ("a", "__dict__")})
    renderer().text(cls())
    alive = weakref.ref(cls)
    del cls
    gc.collect()
    assert alive() is None


plain_text = st.text(st.characters(exclude_characters=":=@-> "), max_size=60)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats() | plain_text | st.binary(max_size=9)
)
data = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=10)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(st.integers(), inner, max_size=10)
    ),
    max_leaves=40,
)


@given(data, st.integers(1, 300))
def test_text_fits_the_limit_and_any_cut_is_marked(value, limit):
    entry = renderer(limit).entry("value", value)
    assert len(entry["value"].encode().decode()) <= limit
    assert entry.get("truncated", False) == (entry["value"] != repr(value))


@given(data)
def test_what_fits_reads_exactly_like_python(value):
    assert renderer(len(repr(value))).text(value) == repr(value)


@given(data, data)
def test_a_difference_is_found_exactly_when_there_is_one(left, right):
    found = first_difference([left], [right], renderer())
    assert (found == NoDifference(certain=True)) == ([left] == [right])


@pytest.mark.parametrize(
    "left, right, expected",
    [
        ([*range(50_000), 1], [*range(50_000), 2], ("[50000]", 1, 2)),
        ({"a": [Order(1, [5])]}, {"a": [Order(1, [6])]}, ("['a'][0].rows[0]", 5, 6)),
        ({"a": 1, "b": 2}, {"b": 2}, ("['a']", 1, ABSENT)),
        ({1, 2}, {1, 2, 3}, ("{…}", ABSENT, 3)),
        ([mock.ANY, 1.0, "x"], [5, 1, "y"], ("[2]", "x", "y")),
        (reordered(), {"a": 1, "b": 3}, ("['b']", 2, 3)),
        ([Stamped(1, 5)], [Stamped(2, 6)], ("[0].value", 5, 6)),
        ([NOON, 1], [NOON.astimezone(datetime.timezone.max), 2], ("[1]", 1, 2)),
        ([1.0, 1], [pytest.approx(1.0000001), 2], ("[1]", 1, 2)),
        ([(1,)], [[1]], ("[0]", (1,), [1])),
    ],
)
def test_where_values_first_differ(left, right, expected):
    found = first_difference(left, right, renderer())
    assert (found.where, found.left, found.right) == expected
