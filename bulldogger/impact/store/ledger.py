"""The ledger: a row for each attempt at a test. Flakiness is judged from it, and only here.

A test is flaky when it has both failed and not failed on the same code. One outcome for each test
cannot show that, and neither can a commit, since most commits change nothing that the test uses.
So each attempt has a *code state*, which stays the same until something that it relies on changes:

    run   code state   outcome
    1     1            passed
    2     2            failed    after an edit, so it says nothing
    3     2            passed    flaky, until it has passed ten more times

A retry is one more attempt in the same run, and needs no rule of its own.
"""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bulldogger.impact.store.database import Database

# A pass after a failure says nothing while tests that ran before the failure have been left out:
ALONE = "passed alone"  # Some of them by selection.
IN_PART = "passed in part"  # All of them by the command.
_UNTELLING = ("interrupted", ALONE, IN_PART)

PASSES_TO_TRUST = 10
_MOST_PER_TEST = 10  # When the rows average more, the oldest are dropped...
_KEPT = 5  # ...down to this many for each test,
_KEPT_IF_FLAKY = 50  # or this many, so that the sign of flakiness stays in sight.


class LedgerRow(NamedTuple):
    run: float  # When that run began.
    key: str
    worker: int  # Its process id.
    position: int  # Among that worker's tests in the run. A retry has the same.
    outcome: str  # passed, failed, skipped, or one of _UNTELLING
    duration: float
    code_state: float  # The run that first tried the test on this code.


class Flakiness(NamedTuple):
    passes_owed: int = 0  # Before the test is trusted again.
    shown_by: float | None = None  # The last run in which it was flaky.


def flakiness_of(attempts: Sequence[LedgerRow]) -> Flakiness:
    """From one test's attempts, oldest first."""
    found = Flakiness()
    finished = (each for each in attempts if each.outcome not in _UNTELLING)
    for before, after in itertools.pairwise(finished):
        if before.code_state == after.code_state and differ(before.outcome, after.outcome):
            found = Flakiness(PASSES_TO_TRUST, after.run)
        elif after.outcome == "passed" and found.passes_owed:
            found = found._replace(passes_owed=found.passes_owed - 1)
    return found


def differ(one: str, other: str) -> bool:
    return (one == "failed") != (other == "failed")


def attempts_in(store: Database) -> list[LedgerRow]:
    return [*map(LedgerRow._make, store.execute("SELECT * FROM attempts ORDER BY run, rowid"))]


def code_states(store: Database, since: float) -> dict[str, float]:
    """By key, that of each test's last attempt, if it was in that run or a later one."""
    query = "SELECT key, code_state FROM attempts WHERE run >= ? ORDER BY run, rowid"
    return dict(store.execute(query, (since,)))


def predecessors(store: Database, key: str) -> set[str] | None:
    """The tests that its worker ran before its last failure. None if the ledger has lost some."""
    query = "SELECT run, worker, position FROM attempts WHERE key = ? AND outcome = 'failed'"
    failure = store.execute(query + " ORDER BY run DESC", (key,)).fetchone()
    if failure is None:
        return None
    query = "SELECT position, key FROM attempts WHERE run = ? AND worker = ? AND position < ?"
    before = dict(store.execute(query, failure))
    return set(before.values()) if len(before) == failure[2] else None


def last_outcome(store: Database, key: str) -> str:
    query = "SELECT outcome FROM attempts WHERE key = ? ORDER BY run DESC, rowid DESC"
    return str((store.execute(query, (key,)).fetchone() or [""])[0])


def add(store: Database, attempts: Iterable[LedgerRow]) -> dict[str, Flakiness]:
    """Add them, and mark the flaky tests anew. Returns the judgements of all that have failed."""
    store.executemany("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?)", attempts)
    histories = collections.defaultdict(list)
    failed = "SELECT key FROM attempts WHERE outcome = 'failed'"
    for row in store.execute(f"SELECT * FROM attempts WHERE key IN ({failed}) ORDER BY run, rowid"):
        histories[row[1]].append(LedgerRow._make(row))
    judged = {key: flakiness_of(history) for key, history in histories.items()}
    store.execute("UPDATE tests SET flaky = 0 WHERE flaky")
    owed = ((each.passes_owed, key) for key, each in judged.items() if each.passes_owed)
    store.executemany("UPDATE tests SET flaky = ? WHERE key = ?", owed)
    _drop_oldest(store)
    return judged


def _drop_oldest(store: Database) -> None:
    query = "SELECT (SELECT count(*) FROM attempts) > ? * (SELECT count(*) FROM tests)"
    if store.execute(query, (_MOST_PER_TEST,)).fetchone()[0]:
        store.execute(
            """DELETE FROM attempts WHERE rowid NOT IN (SELECT row FROM (
                SELECT attempts.rowid AS row, flaky, row_number()
                    OVER (PARTITION BY key ORDER BY run DESC, attempts.rowid DESC) AS age
                FROM attempts JOIN tests USING (key)
            ) WHERE age <= CASE WHEN flaky THEN ? ELSE ? END)""",
            (_KEPT_IF_FLAKY, _KEPT),
        )
