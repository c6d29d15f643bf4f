"""Write a run into the store: move the baseline to the present, then add what the run saw.

The store has one *baseline*: the version of each file that its records are about. After an edit
that affects ten tests, `pytest -k one` runs one of them. Once the baseline has moved, no diff shows
that edit, so the other nine are first marked *stale*, with the reason, and stay so until they run.
"""

import functools
import stat
from dataclasses import dataclass, field

from bulldogger.host.unpatched import now, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline import build
from bulldogger.impact.record.invocation import is_under
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select import new_tests
from bulldogger.impact.select.affected import impact_of
from bulldogger.impact.select.diff import Diff, diff_from_baseline, input_state, source_of
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.targets import note_how_to_name
from bulldogger.impact.store import ledger
from bulldogger.impact.store.database import Database, StoredTest, pack

_MOST_LEARNED = 50


@dataclass
class Surprises:
    """The ids of tests whose outcome changed though nothing that they rely on had."""

    missed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)


def advance(store: Database, present: Present, at: float) -> None:
    """Mark the tests that changes have affected as stale, and make the present the baseline."""
    diff = diff_from_baseline(store, present)
    tests = store.tests()
    if tests:
        rows = ((*node, how, at) for node, how in mark_stale(store, present, diff, tests))
        store.executemany("REPLACE INTO changes VALUES (?, ?, ?, ?, ?)", rows)
    store.remove_tests(new_tests.removed_tests(diff, tests))
    store.set_unfound(new_tests.after(diff, store, tests))
    for path, source in diff.sources.items():
        store.execute("UPDATE sources SET stamp = ? WHERE path = ?", (source.stamp, path))
    for edit in diff.edits:
        if edit.is_removed:
            store.remove_source(edit.path)
        else:
            store.set_source(edit.path, diff.sources[edit.path], edit.new)
    for node, state in diff.states.items():
        store.set_input(node, state)
    store.set_meta("python_files", sorted(present.python_files))


def mark_stale(
    store: Database, present: Present, diff: Diff, tests: dict[str, StoredTest]
) -> list[Change]:
    impact = impact_of(diff, store, present, tests)
    number = functools.cache(store.chain_number)
    rows = [(number(chain), key) for key, chain in impact.first_chains(tests).items()]
    store.executemany("UPDATE tests SET stale = ? WHERE key = ? AND stale IS NULL", rows)
    return impact.changes


class Update:
    """`covered` lists the files and folders of which the run wanted every test."""

    def __init__(
        self, store: Database, present: Present, run: MergedRun, runner: str, covered: list[str]
    ) -> None:
        self._store = store
        self._present = present
        self._run = run
        self._runner = runner
        self._covered = [] if run.is_interrupted else covered
        present.outlined = run.outlines
        self._written = {node.path for node in run.nodes if node.kind == nodes.WROTE}
        self._surprises = Surprises()
        self._outline = functools.cache(store.outline)

    def apply(self) -> Surprises:
        store, run = self._store, self._run
        advance(store, self._present, run.started)
        before = store.tests()
        outlines = self._add_sources()
        numbers = [self._numbers_for(node) for node in run.nodes]
        self._add_inputs()
        gone = self._no_longer_found(before)
        store.remove_tests(gone)
        self._add_serves(numbers, is_complete=before.keys() <= {*run.tests, *gone})
        self._add_tests(before, [each[0] if each else 0 for each in numbers])
        store.set_unfound(new_tests.after_run(store, run, outlines, self._covered))
        store.set_meta("runner", self._runner)
        store.set_meta("runner_config", list(store.runner_config))
        store.set_meta("last_run", run.started)
        self._distrust()
        store.execute(
            "DELETE FROM chains WHERE id NOT IN (SELECT stale FROM tests WHERE stale IS NOT NULL)"
        )
        return self._surprises

    def _add_sources(self) -> dict[str, build.Outline | None]:
        """Returns the outlines of the files that are new to the store."""
        known = self._store.sources()
        outlines = {}
        for kind, path, _ in self._run.nodes:
            is_late = path in self._run.late
            if kind != nodes.EFFECTS or not path.isprintable():
                continue
            if path in known:
                if is_late and not known[path].late:
                    self._store.execute("UPDATE sources SET late = 1 WHERE path = ?", (path,))
            elif self._present.status(path):
                source, content = source_of(self._present, path, late=is_late)
                outlines[path] = self._present.outline_from(path, content)
                self._store.set_source(path, source, outlines[path])
        return outlines

    def _numbers_for(self, node: Node) -> list[int]:
        """A journal's node as the store has it. A line stands for the statements on it."""
        if node.kind != nodes.STATEMENT:
            stored = self._stored_form(node)
            return [self._store.numbered(stored)] if stored else []
        found = self._outline(node.path) if node.path.isprintable() else None
        line = int(node.name) if node.name.isdecimal() else None
        there = [
            each
            for each in (found.statements if found else ())
            if line is None or each.lines[0] <= line <= each.lines[1]
        ]
        members = [each for each in there if line and each.form != build.CLASS]
        digests = [each.digest for each in members or there]
        stand_ins = [node._replace(name=digest) for digest in digests] or [nodes.WHOLE_PROCESS]
        return [self._store.numbered(each) for each in stand_ins]

    def _stored_form(self, node: Node) -> Node | None:
        if node.kind in (nodes.WROTE, nodes.CHILD) or not node.name.isprintable():
            return None
        if node.kind == nodes.ENV and node.name.startswith(("BULLDOGGER_", "PYTEST_XDIST_")):
            return None
        if real.isabs(node.path):  # Outside the project, only what was there before is an input.
            is_input = self._present.status(node.path) and not self._changed_during_run(node.path)
            return node if is_input and node.path.isprintable() else None
        if not node.path.isprintable():  # SQLite takes only valid text.
            return Node(nodes.GLOB, "".join(c if c.isprintable() else "*" for c in node.path))
        return node

    def _add_inputs(self) -> None:
        known = self._store.inputs()
        for node in map(self._stored_form, self._run.nodes):
            if node and node.kind in nodes.INPUTS and node not in known:
                state = input_state(self._store, self._present, node)
                if state is not None:
                    self._store.set_input(node, state)

    def _no_longer_found(self, before: dict[str, StoredTest]) -> list[str]:
        run = self._run
        return [
            key
            for key, test in before.items()
            if key not in run.collected
            and key not in run.tests
            and test.runner == self._runner
            and test.file not in run.unloadable
            and any(is_under(test.file, path) for path in self._covered)
        ]

    def _add_serves(self, numbers: list[list[int]], *, is_complete: bool) -> None:
        """A part of the suite shows only a part of what runs once, so it adds to what is known."""
        known = self._store.serves()
        serves: dict[int, set[int]] = {}
        for consumer, needs in self._run.serves.items():
            for number in numbers[consumer]:
                if not self._run.short_lived.get(consumer) or number in known:
                    kept = serves.setdefault(
                        number, set(() if is_complete else known.get(number, ()))
                    )
                    kept.update(each for at in needs for each in numbers[at] if each != number)
        if is_complete:
            self._store.execute("DELETE FROM serves")
        self._store.set_serves(serves)

    def _add_tests(self, before: dict[str, StoredTest], numbers: list[int]) -> None:
        store, run = self._store, self._run
        store.set_needs(
            (key, pack(filter(None, map(numbers.__getitem__, test.needs))))
            for key, test in run.tests.items()
        )
        unchanged = self._tried_on_the_same_code(before)
        ran = [
            StoredTest(
                *(key, test.id, self._runner, test.file, test.name, test.outcome),
                duration=sum(test.durations),
                ran_at=run.started,
                passed_at=run.started if test.outcome == "passed" else old and old.passed_at,
            )
            for key, test in run.tests.items()
            for old in [before.get(key)]
        ]
        waiting = [
            StoredTest(key, test.id, self._runner, test.file, test.name, "new")
            for key, test in run.collected.items()
            if key not in run.tests and key not in before
        ]
        store.set_tests([*ran, *waiting])
        note_how_to_name(store, self._runner, [*ran, *waiting])
        self._add_attempts(unchanged)

    def _tried_on_the_same_code(self, before: dict[str, StoredTest]) -> list[StoredTest]:
        """The tests that were up to date, less those whose new outcome we can blame on a file."""
        found = []
        for key in dict.fromkeys(test.key for test in self._run.in_order.values()):
            old, test = before.get(key), self._run.tests.get(key)
            if old is None or old.stale is not None or old.outcome == "new":
                continue
            if test is not None and ledger.differ(old.outcome, test.outcome) and not old.flaky:
                if test.outcome == "failed":
                    self._surprises.missed.append(test.id)
                if self._learn(old):
                    continue
            found.append(old)
        return found

    def _add_attempts(self, unchanged: list[StoredTest]) -> None:
        run = self._run
        last = ledger.code_states(self._store, min((t.ran_at for t in unchanged), default=now()))
        states = {test.key: last.get(test.key, run.started) for test in unchanged}
        attempts = []
        for test in run.in_order.values():
            outcomes = ["failed"] * (len(test.durations) - 1) + [test.outcome]
            place = (run.started, test.key, test.worker, test.position)
            state = states.get(test.key, run.started)
            for outcome, duration in zip(outcomes, test.durations, strict=True):
                attempts.append(ledger.LedgerRow(*place, outcome, duration, state))
        for key, flakiness in ledger.add(self._store, attempts).items():
            if flakiness.shown_by == run.started and key in run.tests:
                self._surprises.flaky.append(run.tests[key].id)

    def _learn(self, old: StoredTest) -> bool:
        """Blame an outcome that we cannot explain on the files changed since. False if none is."""
        blamed = [
            Node(nodes.SOURCE if path in self._sources else nodes.FILE, path)
            for path, changed_at in self._file_times.items()
            if old.ran_at < changed_at < self._run.started and path not in self._written
        ]
        if not 0 < len(blamed) <= _MOST_LEARNED:
            return False
        for node in blamed:
            if node.kind == nodes.FILE and (state := input_state(self._store, self._present, node)):
                self._store.set_input(node, state)
        self._store.learn(old.key, map(self._store.numbered, blamed))
        return True

    @functools.cached_property
    def _sources(self) -> set[str]:
        return set(self._store.sources())

    @functools.cached_property
    def _file_times(self) -> dict[str, float]:
        found = ((path, self._present.status(path)) for path in self._present.all_files())
        return {path: status.st_ctime for path, status in found if status and path.isprintable()}

    def _distrust(self) -> None:
        """Tests are not up to date if they saw an older file than the baseline has, and so on."""
        store, run = self._store, self._run
        doubts = [Change(run.nodes[at], "failed") for at in run.failed_fixtures]
        for kind, path, _ in run.nodes:
            is_read = kind in (nodes.FILE, nodes.EFFECTS) and not real.isabs(path)
            if is_read and path not in self._written and self._changed_during_run(path):
                doubts.append(Change(Node(kind, path), "changed during the run"))
        if run.is_faulty:
            doubts.append(Change(nodes.WHOLE_PROCESS, "was not fully recorded"))
        if doubts:
            mark_stale(store, self._present, Diff(inputs=doubts), store.tests())

    def _changed_during_run(self, path: str) -> bool:
        status = self._present.status(path)
        is_file = status is not None and not stat.S_ISDIR(status.st_mode)
        return bool(status and is_file and self._run.started < status.st_ctime <= now() + 1)
