"""What a run of some tests cannot show, since tests share a process.

A test may have failed only because of what an earlier one left behind, and so pass alone. Or a
test may now leave something that breaks a later one, which was skipped. Either way the tests that
were left out are *owed*: they are marked stale, with all that must run beside them.
"""

import collections
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bulldogger.host.paths import is_test_file
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Change, Node, Reason
from bulldogger.impact.outline import build
from bulldogger.impact.record.merged_run import MergedRun, TestRun
from bulldogger.impact.select.affected import impact_of
from bulldogger.impact.select.diff import EMPTY, Diff
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import ledger
from bulldogger.impact.store.database import Database, StoredTest

LEFT = "was left changed by a test"
MAY_BE_LEFT = "may have been left changed by an edited test"
_MOST_PLACES = 50_000


@dataclass
class Doubts:
    unproven: dict[str, str] = field(default_factory=dict)  # By key, the outcome for the ledger.
    owed: dict[str, Chain] = field(default_factory=dict)


def unproven_passes(store: Database, run: MergedRun, before: Mapping[str, StoredTest]) -> Doubts:
    """Of the tests that failed last time. While others fail, the proof can wait."""
    doubts = Doubts()
    is_green = all(test.outcome != "failed" for test in run.tests.values())
    skipped = {key for key, test in run.collected.items() if test.is_skipped}
    left_out = before.keys() - run.tests.keys()
    for key, test in run.tests.items() if left_out else ():
        if test.outcome != "passed" or key not in before or before[key].outcome != "failed":
            continue
        earlier = ledger.predecessors(store, key)
        missing = left_out if earlier is None else earlier & left_out
        # If the command leaves some out, one try with the others is all that we can do.
        was_tried = missing - skipped and ledger.last_outcome(store, key) == ledger.IN_PART
        wanted = set() if was_tried else missing & skipped
        if missing:
            doubts.unproven[key] = ledger.ALONE if wanted else ledger.IN_PART
        if is_green:
            why = "failed after other tests, and has passed only without them"
            doubts.owed |= dict.fromkeys(wanted, (Reason(Node("test", "", test.id), why),))
    return doubts


def edited_tests(
    store: Database, run: MergedRun, before: Mapping[str, StoredTest]
) -> list[TestRun]:
    """Those that pass, and are new or have other test code than when they last did."""
    query = "SELECT path, name, at FROM changes WHERE kind = ?"
    rows = store.execute(query, (nodes.FUNCTION,))
    times = {Node(nodes.FUNCTION, path, name): at for path, name, at in rows if is_test_file(path)}
    edited_at = {at: times[node] for at, node in enumerate(run.nodes) if node in times}
    found = []
    for key, test in run.tests.items():
        passed_at = before[key].passed_at if key in before else None
        edits = (edited_at[at] for at in edited_at.keys() & test.needs)
        if test.outcome == "passed" and (passed_at is None or max(edits, default=0) > passed_at):
            found.append(test)
    return found


def readers_of_leftovers(
    store: Database,
    present: Present,
    run: MergedRun,
    tests: dict[str, StoredTest],
    edited: list[TestRun],
) -> dict[str, Chain]:
    """Those that did not run."""
    changeable = _changeable_fixtures(store, run)
    left_out = tests.keys() - run.tests.keys()
    if not left_out:
        return {}
    changes = [Change(node, LEFT) for node in _news(store, run, bool(edited))]
    for test in edited:  # It may now leave less in a fixture too, or what we cannot see.
        used = (run.nodes[at] for at in test.needs if run.nodes[at].kind == nodes.FIXTURE)
        shared = {each for node in used for each in (node, node._replace(path=test.file))}
        changes += [Change(each, MAY_BE_LEFT) for each in sorted(shared & changeable)]
    by_file = collections.defaultdict(list)
    for node, how in dict.fromkeys(changes):
        file = node.path if node.kind == nodes.FIXTURE else ""
        by_file[file].append(Change(node._replace(path="") if file else node, how))
    readers: dict[str, Chain] = {}
    for file, each in by_file.items():
        if keys := [key for key in left_out if file in ("", tests[key].file)]:
            readers |= impact_of(Diff(inputs=each), store, present, tests).first_chains(keys)
    return readers


def learn_leftovers(store: Database, run: MergedRun, *, is_settled: bool) -> None:
    """A place that tests change becomes familiar once no test is owed."""
    seen = {digest for left in run.left.values() for each in left for digest in each[:2]}
    known = store.meta("leftovers", [])
    waiting = sorted(seen.union(store.meta("leftovers_waiting", ())).difference(known))
    store.set_meta("leftovers_waiting", [] if is_settled else waiting[:_MOST_PLACES])
    if is_settled and waiting:
        store.set_meta("leftovers", (known + waiting)[-_MOST_PLACES:])


def _changeable_fixtures(store: Database, run: MergedRun) -> set[Node]:
    """Those that tests have ever changed, or that hold what we cannot read."""
    found = {run.nodes[at] for at in run.left if run.nodes[at].kind == nodes.FIXTURE}
    found.update(Node(*each) for each in store.meta("changeable_fixtures", ()))
    store.set_meta("changeable_fixtures", sorted(map(list, found)))
    return found


def _news(store: Database, run: MergedRun, is_edited: bool) -> Iterator[Node]:
    """What the project's code now writes shows in its source. What a test has it write does not."""
    familiar = set(store.meta("leftovers", ()))
    for at, left in run.left.items():
        node = run.nodes[at]
        if is_edited:
            news = [each for each in left if each.place not in familiar or each.is_overwritten]
        else:
            news = [each for each in left if each.container not in familiar]
        if news and not (all(each.is_in_a_library for each in news) and _is_borrowed(node, store)):
            yield node
            if node.kind == nodes.ENV:
                yield Node(nodes.ENV, "", nodes.EVERY_VARIABLE)


def _is_borrowed(name: Node, store: Database) -> bool:
    """An object that a library has made for itself, such as a signal, changes all the time."""
    statements = (store.outline(name.path) or EMPTY).statements
    forms = [each.form for each in statements if name.name in each.binds]
    return name.kind == nodes.NAME and set(forms) <= {build.IMPORT}
