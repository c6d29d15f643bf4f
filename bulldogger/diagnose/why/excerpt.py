"""Choose the few calls of a rerun that are worth showing."""

import itertools
from collections.abc import Iterator, Sequence

from bulldogger.diagnose.why.calls import History, TracedCall
from bulldogger.diagnose.why.origin import ValueOrigin
from bulldogger.impact.nodes import Node

_MOST_CALLS = 24
_MOST_WITH_CONTEXT = 16  # Calls that merely give context are added up to this many in all.
_NEAREST_CALLERS = 3
_LAST_CHILDREN = 4
_ALIKE = 2  # Calls of one function beneath one call, as context.


def telling_calls(
    functions: Sequence[Node], history: History, origin: ValueOrigin | None
) -> dict[Node, TracedCall]:
    """Of each function, the call on the way to the wrong value or the failure, or else its last."""
    names = {(each.path, each.name) for each in functions}
    found = {}
    calls: list[TracedCall] = list(history.calls)
    if history.failing is not None:
        calls += reversed(list(history.failing.lineage()))
    if origin is not None:
        calls += origin.maker.children[-_LAST_CHILDREN:]
        calls += reversed(list(origin.maker.lineage()))
    for call in calls:
        if (name := (call.start["path"], call.start["method"])) in names:
            found[name] = call
    return {call.function: call for call in found.values()}


def excerpt(
    history: History, origin: ValueOrigin | None, suspected: Sequence[TracedCall]
) -> list[TracedCall]:
    """In the order in which they began."""
    tops = [call for call in history.calls if call.parent is None]
    spine = list(history.failing.lineage()) if history.failing else tops[-1:]
    marked = [*spine[:1], *spine[-2:], *([origin.call, origin.maker] if origin else ()), *suspected]
    callers = [list(itertools.islice(each.lineage(), 1, 1 + _NEAREST_CALLERS)) for each in marked]
    from_the_test = [each for call in marked for each in list(call.lineage())[-2:]]
    nearest = [each for level in itertools.zip_longest(*callers) for each in level if each]
    chosen = dict.fromkeys([*marked, *from_the_test, *nearest])
    chosen = dict.fromkeys(itertools.islice(chosen, _MOST_CALLS))
    holders = [*([origin.maker] if origin else ()), *spine[:1], *spine[-2:], *suspected[:1]]
    for call in itertools.chain(spine, _context(holders, tops)):
        if len(chosen) >= _MOST_WITH_CONTEXT:
            break
        chosen[call] = None
    return sorted(chosen, key=lambda call: [each.seq for each in call.lineage()][::-1])


def _context(holders: list[TracedCall], tops: list[TracedCall]) -> Iterator[TracedCall]:
    """The last calls that these made, then the last that those made, and so on."""
    for holder in holders:
        last = _last_of(holder.children)
        yield from last
        holders += last
    yield from _last_of(tops)


def _last_of(calls: Sequence[TracedCall]) -> list[TracedCall]:
    found: list[TracedCall] = []
    for call in reversed(calls):
        if sum(each.start["method"] == call.start["method"] for each in found) < _ALIKE:
            found.append(call)
        if len(found) == _LAST_CHILDREN:
            break
    return found
