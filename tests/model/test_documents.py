from typing import Any, Literal, NotRequired, TypedDict

import pytest

from bulldogger.model.documents import Unreadable, check_for, checked


class Tree(TypedDict):
    name: str
    size: NotRequired[float | None]
    children: NotRequired[list["Tree"]]


@pytest.mark.parametrize(
    "shape, fits, does_not",
    [
        (int, 1, True),
        (float, 1, "1"),
        (str | None, None, 1),
        (Literal["a", "b"], "b", "c"),
        (list[int], [1], [1, None]),
        (dict[str, Any], {"a": [1]}, []),
        (dict[str, list[str]] | None, {"a": []}, {"a": "b"}),
        (Tree, {"name": "a", "later": 1}, {"size": 1}),
        (Tree, {"name": "a", "children": [{"name": "b"}]}, {"name": "a", "children": [{}]}),
    ],
)
def test_what_has_a_shape(shape, fits, does_not):
    assert check_for(shape)(fits) and not check_for(shape)(does_not)


@pytest.mark.parametrize(
    "data, reason",
    [
        ([], "not a tree"),
        ({}, "not a tree"),
        ({"name": "a", "size": "big"}, "its `size` is malformed"),
        ({"schema_version": 2}, r"newer bulldogger \(schema version 2\)"),
    ],
)
def test_why_a_document_is_refused(data, reason):
    with pytest.raises(Unreadable, match=reason):
        checked(data, Tree, "a tree", version=1)
