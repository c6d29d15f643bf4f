"""NumPy arrays and pandas frames by shape, type and first items, without importing either.

Only the libraries' own code runs here. A subclass is read through its base or its block manager.
"""

from typing import Any

from bulldogger.values.classes import Layout, base_of, field, layout_of
from bulldogger.values.contents import Contents, Opener, Verbatim, call, items

_NUMERIC_KINDS = "biufcmM"
_FEWEST_COLUMN_ITEMS = 5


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


OPENERS: dict[str, Opener] = {
    "numpy.ndarray": _ndarray,
    "numpy.generic": _scalar,
    "pandas.DataFrame": _frame,
    "pandas.Series": _series,
    "pandas.Index": _index,
}
