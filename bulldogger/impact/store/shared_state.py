"""What a run of some tests cannot show, since tests share a process.

A test may have failed only because of what an earlier one left behind, and so pass alone. Or a
test may now leave something that breaks a later one, which was skipped. Either way the tests that
were left out are *owed*: they are marked stale, with all that must run beside them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Change, Node, Reason
from bulldogger.impact.outline import build
from bulldogger.impact.record.leftovers import IN_A_LIBRARY
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select.affected import impact_of
from bulldogger.impact.select.diff import EMPTY, Diff
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import ledger
from bulldogger.impact.store.database import Database, StoredTest

LEFT = "was left changed by a test"
_MOST_FACTS = 50_000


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


def readers_of_leftovers(
    store: Database, present: Present, run: MergedRun, tests: dict[str, StoredTest]
) -> dict[str, Chain]:
    """Those that did not run. New facts are learnt once all their readers have run with them."""
    known = store.meta("leftovers", [])
    familiar = set(known)
    fresh = [
        run.nodes[at]
        for at, facts in run.left.items()
        if _tell_of_the_project(facts - familiar, run.nodes[at], store)
    ]
    if any(node.kind == nodes.ENV for node in fresh):
        fresh.append(Node(nodes.ENV, "", nodes.EVERY_VARIABLE))
    left_out = tests.keys() - run.tests.keys()
    readers = {}
    if fresh and left_out:
        diff = Diff(inputs=[Change(node, LEFT) for node in fresh])
        readers = impact_of(diff, store, present, tests).first_chains(left_out)
    if not readers:
        facts = sorted(set[str]().union(*run.left.values()) - familiar)
        store.set_meta("leftovers", (known + facts)[-_MOST_FACTS:])
    return readers


def _tell_of_the_project(facts: set[str], node: Node, store: Database) -> bool:
    """An object that a library has made for itself, such as a signal, changes all the time."""
    if not facts or not all(fact.startswith(IN_A_LIBRARY) for fact in facts):
        return bool(facts)
    statements = (store.outline(node.path) or EMPTY).statements
    return not any(each.form == build.IMPORT and node.name in each.binds for each in statements)
