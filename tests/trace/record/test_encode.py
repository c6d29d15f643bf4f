"""The recorder's quick paths say what the renderer says."""

import json
from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from bulldogger.trace.record.encode import EntryEncoder
from bulldogger.trace.record.outline import ValueOutliner
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer

SMALL = st.none() | st.booleans() | st.integers(-999, 999) | st.text("ab'\"\\é\n", max_size=4)


@dataclass
class Order:
    first: object
    _second: object = None
    pin: object = field(default=None, repr=False)


@dataclass(slots=True)
class Point:
    x: object


@given(SMALL | st.floats() | st.integers() | st.text(), st.sampled_from([5, 200]))
def test_a_scalar(value, limit):
    renderer = Renderer(Redactor(), limit)
    encode = EntryEncoder(renderer, in_full=False).encoder("x")
    assert json.loads(encode(value)) == json.loads(encode(value)) == renderer.entry("x", value)


@given(
    st.lists(
        st.lists(SMALL, max_size=3)
        | st.tuples(SMALL)
        | st.dictionaries(SMALL, SMALL, max_size=2)
        | st.builds(Order, SMALL, SMALL)
        | st.builds(Point, SMALL | st.sampled_from([0.0, -0.0, 1.0]))
    )
)
def test_flat_values_read_the_same_in_outline_whatever_is_cached(values):
    renderer = Renderer(Redactor(), 200)
    outliner = ValueOutliner(renderer)
    for value in values * 2:
        assert json.loads(outliner.entry(value)) == renderer.entry("", value)


def test_an_outline_folds_one_level_down_and_follows_changes():
    outliner = ValueOutliner(Renderer(Redactor(), 200))
    order = Order([], Point(1), "1234")
    texts = []
    for _ in range(2):
        texts.append(json.loads(outliner.entry(order)))
        order.first.append(1)
    assert texts == [
        {"value": f"Order(first={rows}, pin=[REDACTED], _second=Point(…))"}
        | {"truncated": True, "original_length": 3}
        for rows in ("[]", "[…]")
    ]
