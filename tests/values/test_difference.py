"""Where arrays, frames and approximate values first differ, and the sides of other comparisons."""

import math

import numpy as np
import pandas as pd
import pytest

from bulldogger.values.difference import Difference, first_difference
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer
from bulldogger.values.tolerance import Tolerance
from evidence_files import failures_of, values

NAN = math.nan


def frame(**columns):
    return pd.DataFrame({"t": pd.date_range("2020", periods=2), "s": ["x", None], **columns})


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (np.array([[1, 2], [3, 4]]), np.array([[1, 2], [0, 4]]), ("[1, 0]", 3, 0)),
        (np.array([NAN, 1.0]), [NAN, 2.0], ("[1]", 1.0, 2.0)),
        (np.array([0, 0, 5]), 0, ("[2]", 5, 0)),
        (np.zeros(2), np.zeros(3), (".shape", (2,), (3,))),
        (np.array(["a", "b"]), np.array(["a", "c"]), ("[1]", "b", "c")),
        (np.zeros(200_000), np.arange(200_000) == 199_999, ("[199999]", 0.0, True)),
        (frame(a=[1, 2]), frame(a=[1, 3]), ("['a'][1]", 2, 3)),
        (frame(a=[1, 2]), frame(b=[1, 2]), (".columns[2]", "a", "b")),
        (frame(a=[1, 2]), frame(a=[1.0, 2.0]), (".dtypes[2]", "int64", "float64")),
        (pd.Series([1, 2]), pd.Series([1, 2], index=[0, 5]), (".index[1]", 1, 5)),
        ([1.0000001, 2.0], pytest.approx((1.0, 2.1)), ("[1]", 2.0, 2.1)),
        (pytest.approx({"a": 1, "b": 2}, abs=0.5), {"a": 1.4, "b": 3}, ("['b']", 2, 3)),
        ({"a": 1.05, "b": 2}, {"a": pytest.approx(1, rel=0.1), "b": 2.1}, ("['b']", 2, 2.1)),
        (np.array([1.0000001, 2.0]), pytest.approx(np.array([1.0, 3.0])), ("[1]", 2.0, 3.0)),
        (1.0, pytest.approx(math.inf), ("", 1.0, math.inf)),
        (frame(a=[1, 2]), frame(a=[1, 2]), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_first_difference(left, right, expected):
    found = first_difference(left, right, Renderer(Redactor(), 200))
    told = (found.where, found.left, found.right) if isinstance(found, Difference) else None
    assert told == expected


def test_a_tolerance_passes_over_what_is_close_and_a_secret_column_is_marked():
    renderer = Renderer(Redactor(), 200)
    sides = np.array([1.01, 2.5]), np.array([1.0, 2.0])
    assert first_difference(*sides, renderer, tolerance=Tolerance(0.1)).where == "[1]"
    assert first_difference(
        frame(password=["a", "b"]), frame(password=["a", "c"]), renderer
    ).is_secret


SUITE = """
import unittest
from unittest import mock
import numpy as np, pandas as pd
def total(): return 3
def test_numpy(): np.testing.assert_allclose([1.001, 2.0, 3.0], np.array([1, 2, 4]), rtol=0.01)
def test_pandas():
    pd.testing.assert_frame_equal(pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 5]}))
def test_in(): assert total() in [1, 2]
def test_is(): assert total() is None
def test_less(): assert total() < 2
def test_secret():
    class Holder: password = "".join(["open ", "sesame"])
    assert "shut" in Holder.password
def test_mock():
    gateway = mock.Mock()
    gateway.charge(1); gateway.refund(password="open sesame")
    assert False
class T(unittest.TestCase):
    def test_method(self): self.assertIn(total(), {"a": 1})
"""


def test_as_the_runners_report_them(project):
    project.write("test_it.py", SUITE)
    found = failures_of(project, project.pytest())
    places = [
        found[f"test_{each}"]["comparison"]["first_difference"] for each in ("numpy", "pandas")
    ]
    assert [each["where"] for each in places] == ["[2]", "['a'][1]"]
    sides = [found[f"test_{each}"]["comparison"] for each in ("in", "is", "less", "method")]
    assert [f"{c['left']['value']} {c['operator']} {c['right']['value']}" for c in sides] == [
        "3 in [1, 2]",
        "3 is None",
        "3 < 2",
        "3 in {'a': 1}",
    ]
    assert found["test_secret"]["comparison"]["right"]["redacted"]
    calls = "Mock(calls=[call.charge(1), call.refund(password=[REDACTED])])"
    assert values(found["test_mock"])["gateway"] == calls
