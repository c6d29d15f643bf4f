"""What changed places in a file. Order counts, unless it is shown not to.

    RATE = 1
    def fee(rate=RATE): ...     # Moved below the next line, it has another default.
    RATE = 2

Only an *inert* statement, such as a literal or a plain `def`, can be shown to move harmlessly: when
it passes only other inert ones, which set no name that it reads or sets.
"""

import collections
from typing import NamedTuple

from bulldogger.impact.outline.build import Outline, Statement

_Key = tuple[str, int]  # A digest, and how many equal statements stand before it.


class Moves(NamedTuple):
    inert: list[Statement]  # They may now see other values, or be set too late for their users.
    other: list[Statement]  # Anything may follow from these.
    any_at_all: bool


def moves_between(old: Outline, new: Outline) -> Moves:
    was, now = _keyed(old), _keyed(new)
    before, after = ([key for key in each if key in was and key in now] for each in (was, now))
    if before == after:
        return Moves([], [], False)
    fixed = ([key for key in keys if not now[key].is_inert] for keys in (before, after))
    other = [now[key] for former, key in zip(*fixed, strict=True) if former != key]
    then, places = _places(before, now), _places(after, now)
    return Moves([now[key] for key in places if places[key] != then[key]], other, True)


def _keyed(outline: Outline) -> dict[_Key, Statement]:
    seen = collections.Counter[str]()
    keyed = {}
    for statement in outline.statements:
        keyed[statement.digest, seen[statement.digest]] = statement
        seen[statement.digest] += 1
    return keyed


def _places(keys: list[_Key], statements: dict[_Key, Statement]) -> dict[_Key, object]:
    """For each inert statement, all that can tell it from where it stands."""
    last_fixed = None
    last_set: dict[str, _Key] = {}
    places: dict[_Key, object] = {}
    for key in keys:
        statement = statements[key]
        if statement.is_inert:
            places[key] = last_fixed, [*map(last_set.get, [*statement.reads, *statement.binds])]
        else:
            last_fixed = key
        last_set.update(dict.fromkeys(statement.binds, key))
    return places
