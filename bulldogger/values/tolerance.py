"""How far apart two numbers may be, for `pytest.approx` and the assertions of NumPy and pandas."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from bulldogger.values.classes import field


class Tolerance(NamedTuple):
    relative: float = 0.0
    absolute: float = 0.0
    adds_up: bool = True  # NumPy adds the two, and pytest takes the larger.

    def allows(self, actual: Any, expected: Any) -> Any:
        """For numbers, or for arrays item by item."""
        gap, share = abs(actual - expected), self.relative * abs(expected)
        if self.adds_up:
            return (gap <= share + self.absolute) & (gap < math.inf)
        return ((gap <= share) | (gap <= self.absolute)) & (gap < math.inf)


def _number(value: Any) -> float | None:
    return value if type(value) is float or type(value) is int else None


def of_approx(approx: Any) -> Tolerance:
    relative, absolute = (_number(field(approx, name)) for name in ("rel", "abs"))
    if relative is None:
        relative = 1e-6 if absolute is None else 0.0
    return Tolerance(relative, 1e-12 if absolute is None else absolute, adds_up=False)


def of_assertion(arguments: Mapping[str, Any]) -> Tolerance:
    """From the variables of a function such as `assert_allclose` or `assert_frame_equal`."""
    if (decimals := _number(arguments.get("decimal"))) is not None:
        return Tolerance(0.0, 1.5 * 10.0**-decimals)
    if arguments.get("check_exact") is True:
        return Tolerance()
    return Tolerance(_number(arguments.get("rtol")) or 0.0, _number(arguments.get("atol")) or 0.0)
