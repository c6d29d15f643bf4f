"""The two sides of a failed equality, and where they first differ."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bulldogger.evidence.clues import name_of
from bulldogger.evidence.stack import Place
from bulldogger.model.entry import Entry
from bulldogger.monitor.variables import variables_of
from bulldogger.source.text import statement_at
from bulldogger.values.classes import field
from bulldogger.values.difference import ABSENT, Difference, NoDifference, first_difference
from bulldogger.values.known import SHORTEST
from bulldogger.values.names import looks_random
from bulldogger.values.redact import REDACTED, Redactor, as_text
from bulldogger.values.render import Renderer, rescrub_entry
from bulldogger.values.walk import Walk

_EQUALITY_METHOD = r"assert(?!Not|.*(Greater|Less|Count|Not))\w*Equals?|failUnlessEqual"
_CONTEXT = 2000  # Scrubbed on both sides of a difference in long text.
_CHUNK = 4096
_HIDDEN: Entry = {"redacted": True, "reason": "name"}


@dataclass(frozen=True)
class Comparison:
    left: Entry
    right: Entry
    where: str | None  # None where no difference was found.
    there: tuple[Entry | None, Entry | None]  # None for an absent side.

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
        return {"left": left, "right": right, "first_difference": difference}


def find_operands(places: Sequence[Place], caller: Place) -> tuple[Any, Any] | None:
    """From the frames of `assertEqual` and its kin, or else from a plain `assert a == b`."""
    for place in reversed(places[: places.index(caller)]):
        code = place.frame.f_code
        if code.co_argcount >= 3 and re.fullmatch(_EQUALITY_METHOD, code.co_name):
            variables = variables_of(place.frame)
            left, right = (variables.get(name, ABSENT) for name in code.co_varnames[1:3])
            return None if left is ABSENT or right is ABSENT else (left, right)
    if caller is not places[0] or not _source_at(caller).startswith("assert "):
        return None
    variables = {**caller.frame.f_globals, **variables_of(caller.frame)}
    operands = [_value_of(node, variables) for node in _operand_nodes(caller)]
    is_known = operands and not any(operand is ABSENT for operand in operands)
    return (operands[0], operands[1]) if is_known else None


def compare(
    left: Any, right: Any, caller: Place | None, renderer: Renderer, walk: Walk
) -> Comparison | None:
    """None if the two are in fact equal, so that the assertion failed for another reason."""
    found = first_difference(left, right, renderer, walk)
    if isinstance(found, NoDifference) and found.certain:
        return None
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


def _operand_nodes(caller: Place) -> list[ast.expr]:
    try:
        statement = ast.parse(_source_at(caller)).body[0]
    except (SyntaxError, ValueError, IndexError):
        return []
    match statement:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return [left, right]
        case ast.Expr(value=ast.Call(args=[left, right, *_])):
            return [left, right]
    return []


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
    names = [name_of(node) for node in _operand_nodes(caller)]
    return any(walk.is_secret(name, side) for name, side in zip(names, (left, right), strict=False))
