"""NumPy arrays and pandas frames by shape, type and first items, without importing either.

Only the libraries' own code runs here. A subclass is read through its base or its block manager.
"""

import sys
from collections.abc import Iterator
from typing import Any

from bulldogger.values.classes import Layout, base_of, field, is_exactly, layout_of
from bulldogger.values.contents import Contents, Opener, Verbatim, call, items
from bulldogger.values.tolerance import Tolerance

_NUMERIC_KINDS = "biufcmM"
_FEWEST_COLUMN_ITEMS = 5
_MOST_COLUMNS = 1000
_MOST_COMPARED = 100_000
_MOST_NUMBERS = 100_000_000
_MOST_DIMENSIONS = 8
_CHUNK = 1 << 16


def _ndarray(value: Any, layout: Layout, limit: int) -> Contents:
    base = base_of(value, layout, "numpy.ndarray")
    array = base.view(value, base)
    described = [("shape", array.shape), ("dtype", Verbatim(array.dtype.name))]
    return call(layout.name, [*described, ("", _first(array, limit))])


def _scalar(value: Any, layout: Layout, limit: int) -> Contents:
    array = base_of(value, layout, "numpy.generic").__array__(value)
    return call(f"np.{layout.name}", [("", _first(array, 1).values[0])])


def _first(array: Any, limit: int) -> Contents:
    """The first items of an ndarray or of a pandas extension array."""
    if not layout_of(type(array)).lineage[0].startswith(("numpy.", "pandas.")):
        return items([Verbatim("…")], 1)  # The project's own type, whose code we may not run.
    if not hasattr(array, "flat"):
        is_numeric = array.dtype.kind in _NUMERIC_KINDS
        return items(list(array[:limit]), len(array))._replace(numeric=is_numeric)
    first = array.flat[:limit]
    if array.dtype.names:
        rows = [dict(zip(array.dtype.names, row, strict=True)) for row in first.tolist()]
        return items(rows, array.size)
    if array.dtype.kind in "Mm":
        values = first.astype(str).tolist()
    elif array.dtype.kind == "f" and array.dtype.itemsize != 8:  # Or 0.1 reads 0.10000000149.
        values = [float(each) for each in first.astype(str)]
    else:
        values = first.tolist()
    return items(values, array.size)._replace(numeric=array.dtype.kind in _NUMERIC_KINDS)


def _frame(value: Any, layout: Layout, limit: int) -> Contents:
    manager = field(value, "_mgr")
    columns, rows = manager.axes
    names = list(columns[:limit])
    arrays = [manager.iget(position).internal_values() for position in range(len(names))]
    each = min(limit, max(_FEWEST_COLUMN_ITEMS, limit // max(len(names), 2)))
    values = [_first(array, each) for array in arrays]
    table = Contents("{", "}", "entries", names, values, len(columns))
    dtypes = items([Verbatim(array.dtype.name) for array in arrays], len(columns))
    return call(
        layout.name, [("shape", (len(rows), len(columns))), ("", table), ("dtypes", dtypes)]
    )


def _series(value: Any, layout: Layout, limit: int) -> Contents:
    manager, name = field(value, "_mgr"), field(value, "_name")
    array = manager.internal_values()
    first = _first(array, limit)
    labels = list(manager.axes[0][: len(first.values)])
    if any(type(label) is str for label in labels):  # A row of a frame, whose labels are names.
        first = Contents("{", "}", "entries", labels, first.values, first.total)
    described = [("shape", (first.total,)), ("dtype", Verbatim(array.dtype.name))]
    return call(layout.name, [*described, (name if type(name) is str else "", first)])


def _index(value: Any, layout: Layout, limit: int) -> Contents:
    if not layout.lineage[0].startswith("pandas."):
        return call(layout.name, [("", _first(field(value, "_data"), limit))])
    return call(layout.name, [("", _labels(value, limit))])


def _labels(index: Any, limit: int) -> Contents:
    is_numeric = index.dtype.kind in _NUMERIC_KINDS
    return items(list(index[:limit]), len(index))._replace(numeric=is_numeric)


def is_array(value: Any) -> bool:
    return "numpy.ndarray" in layout_of(type(value)).lineage


def parts_of(value: Any) -> list[tuple[str, Any, Any]] | None:
    """What two frames or series must share, in the order to compare it.

    Each part is an attribute's name or else a column's, and its data.
    """
    lineage = layout_of(type(value)).lineage
    if "pandas.DataFrame" not in lineage and "pandas.Series" not in lineage:
        return None
    manager = field(value, "_mgr")
    *columns, rows = manager.axes
    if not columns:
        array = manager.internal_values()
        name = field(value, "_name")
        data = [("", None, _plain(array)), ("name", None, name), ("dtype", None, array.dtype.name)]
        return [("shape", None, (len(rows),)), *data, ("index", None, _plain(rows._values))]
    names = list(columns[0][:_MOST_COLUMNS])
    arrays = [manager.iget(position).internal_values() for position in range(len(names))]
    return [
        ("columns", None, names),
        ("shape", None, (len(rows), len(columns[0]))),
        *(("", name, _plain(array)) for name, array in zip(names, arrays, strict=True)),
        ("dtypes", None, [array.dtype.name for array in arrays]),
        ("index", None, _plain(rows._values)),
    ]


def _plain(array: Any) -> Any:
    """An ndarray, or else a list."""
    array = field(array, "_ndarray", array)
    return array if is_array(array) else _first(array, _MOST_COMPARED).values


def as_array(value: Any) -> Any:
    """A plain ndarray, or None. A number or a list of numbers counts, as it does for NumPy."""
    if is_array(value):
        base = base_of(value, layout_of(type(value)), "numpy.ndarray")
        return base.view(value, base)
    level = [value]
    for _ in range(_MOST_DIMENSIONS):
        if all(is_exactly(each, int, float, bool) for each in level):
            return sys.modules["numpy"].array(value)
        if not all(is_exactly(each, list, tuple) and len(each) == len(level[0]) for each in level):
            break
        if len(level) * len(level[0]) > _MOST_COMPARED:
            break
        level = [item for each in level for item in each]
    return None


def unequal_places(left: Any, right: Any, tolerance: Tolerance | None) -> Iterator[int]:
    """The flat positions at which two arrays of one shape may differ.

    It is certain for numbers and dates. Other items are for the caller to compare.
    """
    numpy, kinds = sys.modules["numpy"], {left.dtype.kind, right.dtype.kind}
    if not (kinds <= set("biufc") or kinds in ({"M"}, {"m"})):
        yield from range(min(left.size, _MOST_COMPARED))
        return
    for start in range(0, min(left.size, _MOST_NUMBERS), _CHUNK):
        first, second = left.flat[start : start + _CHUNK], right.flat[start : start + _CHUNK]
        with numpy.errstate(all="ignore"):
            same = (first == second) | ((first != first) & (second != second))  # NaN and NaT.
            if tolerance and kinds <= set("iufc"):
                same |= tolerance.allows(first * 1.0, second * 1.0)
        yield from (start + int(each) for each in numpy.flatnonzero(~same)[:1])


def item_at(array: Any, position: int) -> tuple[str, Any]:
    """Its index as it is written in Python, and the item."""
    index = sys.modules["numpy"].unravel_index(position, array.shape)
    where = f"[{', '.join(str(int(each)) for each in index)}]" if index else ""
    return where, _first(array.flat[position : position + 1], 1).values[0]


OPENERS: dict[str, Opener] = {
    "numpy.ndarray": _ndarray,
    "numpy.generic": _scalar,
    "pandas.DataFrame": _frame,
    "pandas.Series": _series,
    "pandas.Index": _index,
}
