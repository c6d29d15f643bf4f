"""The arguments that have a runner run the selected tests.

`Runner.target` makes them, but to load the adapters would double the time that `select` takes.
Mostly a test's id is its target, and a recording notes in the store whether that has always held.
"""

import functools
from collections.abc import Sequence

from bulldogger.impact.store.database import Database, StoredTest
from bulldogger.model.runner import Runner, by_id
from bulldogger.model.test_id import function_of
from bulldogger.runners.registry import runner_named


def targets_of(
    selected: Sequence[StoredTest], skipped: Sequence[StoredTest], *, ids_are_targets: bool
) -> list[str]:
    """A test with parameters is named whole if all its cases are selected: it may have new ones."""
    partly = {function_of(test.id) for test in skipped if "[" in test.id}
    found = []
    for test in selected:
        wanted = test.test_id
        wanted = wanted if wanted.function in partly else wanted._replace(suffix="")
        found.append((by_id if ids_are_targets else runner_of(test.runner).target)(wanted))
    return list(dict.fromkeys(found))


def are_ids(store: Database, runner: str) -> bool:
    return bool(store.meta(f"{runner} takes ids"))


def note_how_to_name(store: Database, runner: str, tests: Sequence[StoredTest]) -> None:
    target = runner_of(runner).target
    ids = (test.test_id for test in tests)
    takes_ids = target is by_id or all(target(each) == by_id(each) for each in ids)
    if tests and store.meta(f"{runner} takes ids") is not False:
        store.set_meta(f"{runner} takes ids", takes_ids)


@functools.cache
def runner_of(name: str) -> Runner:
    try:
        return runner_named(name)
    except LookupError:  # The store was written with an adapter that we lack.
        return Runner(name, {}, ())
