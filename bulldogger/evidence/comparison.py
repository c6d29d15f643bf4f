"""The two sides of a failed comparison, and for an equality where they first differ."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bulldogger.evidence.clues import name_of
from bulldogger.evidence.stack import Place
from bulldogger.host.frames import is_within, module_of
from bulldogger.model.entry import Entry
from bulldogger.monitor.variables import variables_of
from bulldogger.source.text import statement_at
from bulldogger.values.classes import field
from bulldogger.values.difference import ABSENT, Difference, NoDifference, first_difference
from bulldogger.values.known import SHORTEST
from bulldogger.values.names import looks_random
from bulldogger.values.redact import REDACTED, Redactor, as_text
from bulldogger.values.render import Renderer, rescrub_entry
from bulldogger.values.tolerance import Tolerance, of_assertion
from bulldogger.values.walk import Walk

_EQUALITY_METHOD = r"assert(?!Not|.*(Greater|Less|Count|Not))\w*Equals?|failUnlessEqual"
_ARRAY_FUNCTION = r"assert_(?:allclose|(?:array_)?(?:almost_)?equal|(?:frame|series)_equal)"
_OPERATORS: dict[str, tuple[type[ast.cmpop], str]] = {  # With how unittest spells each.
    "==": (ast.Eq, "assertEqual"),
    "!=": (ast.NotEq, "assertNotEqual"),
    "in": (ast.In, "assertIn"),
    "not in": (ast.NotIn, "assertNotIn"),
    "is": (ast.Is, "assertIs"),
    "is not": (ast.IsNot, "assertIsNot"),
    "<": (ast.Lt, "assertLess"),
    "<=": (ast.LtE, "assertLessEqual"),
    ">": (ast.Gt, "assertGreater"),
    ">=": (ast.GtE, "assertGreaterEqual"),
}
_OF_METHOD = {method: operator for operator, (_, method) in _OPERATORS.items()}
_OF_NODE = {node: operator for operator, (node, _) in _OPERATORS.items()}
_CONTEXT = 2000  # Scrubbed on both sides of a difference in long text.
_CHUNK = 4096
_HIDDEN: Entry = {"redacted": True, "reason": "name"}


class Operands(NamedTuple):
    left: Any
    right: Any
    operator: str = "=="
    tolerance: Tolerance | None = None


@dataclass(frozen=True)
class Comparison:
    left: Entry
    right: Entry
    where: str | None  # None where no difference was found.
    there: tuple[Entry | None, Entry | None]  # None for an absent side.
    operator: str = "=="

    def as_json(self, redactor: Redactor) -> dict[str, Any]:
        """Scrubbed once more, since this was rendered before the frames were."""
        left, right, *there = (
            {"absent": True} if entry is None else rescrub_entry(entry, redactor)
            for entry in (self.left, self.right, *self.there)
        )
        difference = None
        if self.where is not None:
            difference = {
                "where": redactor.rescrub(self.where),
                "left": there[0],
                "right": there[1],
            }
        found = {"left": left, "right": right, "first_difference": difference}
        return found if self.operator == "==" else found | {"operator": self.operator}


def find_operands(places: Sequence[Place], caller: Place) -> Operands | None:
    """From the frames of `assertEqual` and its kin, or else from a plain `assert a == b`."""
    for place in reversed(places[: places.index(caller)]):
        code = place.frame.f_code
        is_method = code.co_name in _OF_METHOD or re.fullmatch(_EQUALITY_METHOD, code.co_name)
        first = 1 if is_method else 0
        if code.co_argcount >= first + 2 and (is_method or is_array_assertion(place)):
            variables = variables_of(place.frame)
            left, right = (variables.get(name, ABSENT) for name in code.co_varnames[first:][:2])
            if left is ABSENT or right is ABSENT:
                return None
            tolerance = None if is_method else of_assertion(variables)
            return Operands(left, right, _OF_METHOD.get(code.co_name, "=="), tolerance)
    if caller is not places[0] or not _source_at(caller).startswith("assert "):
        return None
    variables = {**caller.frame.f_globals, **variables_of(caller.frame)}
    nodes, operator = _operand_nodes(caller)
    operands = [_value_of(node, variables) for node in nodes]
    is_known = operands and not any(operand is ABSENT for operand in operands)
    return Operands(operands[0], operands[1], operator) if is_known and operator else None


def is_array_assertion(place: Place) -> bool:
    is_theirs = is_within(module_of(place.frame), ("numpy", "pandas"))
    return is_theirs and re.fullmatch(_ARRAY_FUNCTION, place.frame.f_code.co_name) is not None


def compare(
    operands: Operands, caller: Place | None, renderer: Renderer, walk: Walk
) -> Comparison | None:
    """None if two that should be equal are, so that the assertion failed for another reason."""
    left, right, operator, tolerance = operands
    if operator != "==":
        unsought = NoDifference(certain=False)
        if operator.endswith("in"):  # The text that is searched for a secret is not itself one.
            walk.search(left, right)
            walk.go_on()
            names = [*map(name_of, _operand_nodes(caller)[0])] if caller else []
            pairs = zip(names or ("", ""), (left, right), strict=True)
            first, second = (renderer.entry(name, side, walk) for name, side in pairs)
            return Comparison(first, second, None, (None, None), operator)
        sides = _compare(left, right, unsought, caller, renderer, walk)
        return Comparison(sides.left, sides.right, None, (None, None), operator)
    found = first_difference(left, right, renderer, walk, tolerance)
    if isinstance(found, NoDifference) and found.certain:
        return None
    return _compare(left, right, found, caller, renderer, walk)


def _compare(
    left: Any,
    right: Any,
    found: Difference | NoDifference,
    caller: Place | None,
    renderer: Renderer,
    walk: Walk,
) -> Comparison:
    walk.search(left, right)
    walk.go_on()
    entries = renderer.entry("", left, walk), renderer.entry("", right, walk)
    if _names_a_secret(caller, left, right, walk) or _is_near_secret(left, right, entries):
        # What a secret was expected to be is nearly that secret.
        walk.remember(left)
        walk.remember(right)
        return Comparison(_HIDDEN, _HIDDEN, "", (_HIDDEN, _HIDDEN))
    if any("redacted" in entry for entry in entries):
        return Comparison(*entries, "", entries)
    if isinstance(found, NoDifference):
        return Comparison(*entries, None, (None, None))
    return Comparison(*entries, *_describe(found, renderer, walk))


def _is_near_secret(left: Any, right: Any, entries: tuple[Entry, Entry]) -> bool:
    """Whether one side is a known secret, and the other a near miss or as random."""
    texts = [as_text(side, 200) or "" for side in (left, right)]
    is_alike = _common_length(*texts) >= SHORTEST or all(map(looks_random, texts))
    return is_alike and any("redacted" in entry for entry in entries)


def _describe(
    found: Difference, renderer: Renderer, walk: Walk
) -> tuple[str, tuple[Entry | None, Entry | None]]:
    sides = [found.left, found.right]
    where = found.where
    if type(found.left) is type(found.right) and type(found.left) in (str, bytes):
        is_long = max(map(len, sides)) > renderer.max_length // 2
        if not found.is_secret and (is_long or not where):
            position = _common_length(*sides)
            return f"{where}[{position}:]", _tails(sides, position, renderer)
    left, right = (None if side is ABSENT else renderer.entry("", side, walk) for side in sides)
    if found.is_secret or "redacted" in (left or ()) or "redacted" in (right or ()):
        for side in sides:
            walk.remember(side)
        return where, (left and _HIDDEN, right and _HIDDEN)
    return where, (left, right)


def _common_length(left: Any, right: Any) -> int:
    start, end = 0, min(len(left), len(right))
    while start < end and left[start : start + _CHUNK] == right[start : start + _CHUNK]:
        start += _CHUNK
    return next((at for at in range(start, end) if left[at] != right[at]), end)


def _tails(sides: list[Any], position: int, renderer: Renderer) -> tuple[Entry, Entry]:
    """Each text from the difference on. A secret may begin before it, so we scrub first."""
    start, end = max(position - _CONTEXT, 0), position + renderer.max_length + _CONTEXT
    windows = [as_text(side[start:end]) or "" for side in sides]
    texts = [renderer.redactor.scrub(window) for window in windows]
    shared = _common_length(*texts)
    # They differ inside a secret, or one has a secret where the other has a near miss.
    if texts[0] == texts[1] or any(text.startswith(REDACTED, shared) for text in texts):
        for text in texts:
            renderer.redactor.remember("".join(text[shared:].split()[:1]), certain=False)
        return _HIDDEN, _HIDDEN
    entries = []
    for side, text in zip(sides, texts, strict=True):
        tail = text[shared:]
        entry = renderer.entry("", tail if isinstance(side, str) else tail.encode("latin-1"))
        if entry.get("truncated"):
            entry["original_length"] = len(side) - position
        entries.append(entry)
    return entries[0], entries[1]


def _source_at(place: Place) -> str:
    return statement_at(place.frame.f_code.co_filename, place.line)


def _operand_nodes(caller: Place) -> tuple[list[ast.expr], str | None]:
    """With the operator, if the statement has one."""
    try:
        statement = ast.parse(_source_at(caller)).body[0]
    except (SyntaxError, ValueError, IndexError):
        return [], None
    match statement:
        case ast.Assert(test=ast.Compare(left=left, ops=[node], comparators=[right])):
            return [left, right], _OF_NODE[type(node)]
        case ast.Expr(value=ast.Call(args=[left, right, *_])):
            return [left, right], None
    return [], None


def _value_of(node: ast.expr, variables: dict[str, Any]) -> Any:
    """The operand's value, where it can be had without running anything."""
    if isinstance(node, ast.Name):
        return variables.get(node.id, ABSENT)
    if isinstance(node, ast.Attribute):
        owner = _value_of(node.value, variables)
        return ABSENT if owner is ABSENT else field(owner, node.attr, ABSENT)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return ABSENT


def _names_a_secret(caller: Place | None, left: Any, right: Any, walk: Walk) -> bool:
    """A result has no name, so it goes by its function's: `assert get_password() == "x"`."""
    if caller is None or as_text(left, 1) is None or as_text(right, 1) is None:
        return False
    if not any(walk.redactor.names[word] for word in re.findall(r"[\w-]+", _source_at(caller))):
        return False
    names = [name_of(node) for node in _operand_nodes(caller)[0]]
    return any(walk.is_secret(name, side) for name, side in zip(names, (left, right), strict=False))
