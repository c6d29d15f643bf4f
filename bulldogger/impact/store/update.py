"""Write a run into the store: move the baseline to the present, then add what the run saw.

The store has one *baseline*: the version of each file that its records are about. After an edit
that affects ten tests, `pytest -k one` runs one of them. Once the baseline has moved, no diff shows
that edit, so the other nine are first marked *stale*, with the reason, and stay so until they run.
"""

import functools
import itertools
from dataclasses import dataclass, field

from bulldogger.host.unpatched import now, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Change, Node
from bulldogger.impact.outline import build
from bulldogger.impact.record.invocation import is_under
from bulldogger.impact.record.merged_run import MergedRun, TestRun
from bulldogger.impact.select import new_tests, reasons
from bulldogger.impact.select.affected import impact_of
from bulldogger.impact.select.diff import Diff, input_state, source_of
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.targets import note_how_to_name
from bulldogger.impact.store import ledger, past, schema, shared_state
from bulldogger.impact.store.database import Database, StoredTest, pack
from bulldogger.impact.store.prune import prune
from bulldogger.impact.store.run_files import RunFiles
from bulldogger.source.modules import stem_of

_MOST_LEARNED = 50


@dataclass
class Surprises:
    """The ids of tests whose outcome changed though nothing that they rely on had."""

    missed: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    owed: list[str] = field(default_factory=list)  # The keys of skipped tests that must run too.
    owed_for: str = ""


def advance(store: Database, present: Present, at: float) -> Diff:
    """Mark the tests that changes have affected as stale, and make the present the baseline."""
    diff = past.move_on(store, present)
    tests = store.tests()
    if tests:
        rows = ((*node, how, at) for node, how in mark_stale(store, present, diff, tests))
        store.executemany("REPLACE INTO changes VALUES (?, ?, ?, ?, ?)", rows)
    store.remove_tests(new_tests.removed_tests(diff, tests))
    store.set_unfound(new_tests.after(diff, store, tests))
    is_older = store.is_older
    for path, source in diff.sources.items():
        store.execute("UPDATE sources SET stamp = ? WHERE path = ?", (source.stamp, path))
        if is_older:
            store.set_source(path, source, present.outline(path))
    for edit in diff.edits:
        if edit.is_removed:
            store.remove_source(edit.path)
        else:
            store.set_source(edit.path, diff.sources[edit.path], edit.new)
    for node, state in diff.states.items():
        store.set_input(node, state)
    store.set_meta("python_files", sorted(present.python_files))
    store.set_meta("rules", schema.RULES)
    return diff


def mark_stale(
    store: Database, present: Present, diff: Diff, tests: dict[str, StoredTest]
) -> list[Change]:
    impact = impact_of(diff, store, present, tests)
    _set_stale(store, impact.first_chains(tests))
    return impact.changes


def _set_stale(store: Database, chains: dict[str, Chain]) -> None:
    number = functools.cache(store.chain_number)
    rows = [(number(chain), key) for key, chain in chains.items()]
    store.executemany("UPDATE tests SET stale = ? WHERE key = ? AND stale IS NULL", rows)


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
        self._files = RunFiles(run, present)
        self._surprises = Surprises()
        self._outline = functools.cache(store.outline)

    def apply(self) -> Surprises:
        store, run = self._store, self._run
        # Another program may have touched a file, and left it as it was.
        known = set(store.inputs()) if nodes.ANY_FILE in run.nodes else set()
        diff = advance(store, self._present, run.started)
        unchanged = known - {each.node for each in diff.inputs}
        before = store.tests()
        outlines = self._add_sources()
        numbers = [self._numbers_for(node) for node in run.nodes]
        self._add_inputs()
        gone = self._no_longer_found(before)
        store.remove_tests(gone)
        self._add_serves(numbers, is_complete=before.keys() <= {*run.tests, *gone})
        remaining = {key: before[key] for key in before.keys() - gone}
        doubts = shared_state.unproven_passes(store, run, remaining)
        self._add_tests(before, [each[0] if each else 0 for each in numbers], doubts.unproven)
        self._add_owed(doubts, shared_state.edited_tests(store, run, before))
        store.set_unfound(new_tests.after_run(store, run, outlines, self._covered))
        store.set_meta("runner", self._runner)
        store.set_meta("runner_config", list(store.runner_config))
        store.set_meta("last_run", run.started)
        self._distrust(unchanged)
        prune(store)
        if self._surprises.missed:  # The copies would repeat the mistake.
            past.forget(self._present.output)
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
                outlines[path] = self._present.outline_from(path, content, has_run=True)
                self._store.set_source(path, source, outlines[path])
        return outlines

    def _numbers_for(self, node: Node) -> list[int]:
        """A journal's node as the store has it. A line stands for the statements on it."""
        if node.kind != nodes.STATEMENT:
            stored = self._stored_form(node)
            return [self._store.numbered(stored)] if stored else []
        found = self._outline(node.path) if node.path.isprintable() else None
        if found is None and node.path in self._run.late and self._files.is_scratch(node.path):
            return []  # A script that a test wrote, ran and removed. That test holds what it ran.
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
        if node.kind in (nodes.WROTE, nodes.MADE, nodes.CHILD) or not node.name.isprintable():
            return None
        if node.kind == nodes.ENV and node.name.startswith(("BULLDOGGER_", "PYTEST_XDIST_")):
            return None
        if node.kind == nodes.WORD and node.name.startswith(nodes.WANTED):
            name = node.name[2:].lstrip(".")  # Only an import that failed is of interest.
            wanted = nodes.word(nodes.WANTED, name.rpartition(".")[2])
            return None if name in self._imported else wanted
        if node.kind in nodes.AT_A_PATH and self._files.is_scratch(node.path):
            return None
        if real.isabs(node.path):
            return node if node.path.isprintable() else None
        if not node.path.isprintable():  # SQLite takes only valid text.
            return Node(nodes.GLOB, "".join(c if c.isprintable() else "*" for c in node.path))
        return node

    @functools.cached_property
    def _imported(self) -> set[str]:
        """All the names under which the modules of this run may have been imported."""
        found = {name for kind, _, name in self._run.nodes if kind == nodes.PACKAGE}
        for kind, path, _ in self._run.nodes:
            parts = stem_of(path).split("/") if kind == nodes.EFFECTS else []
            found.update(".".join(parts[first:]) for first in range(len(parts)))
        return found

    def _add_inputs(self) -> None:
        known = self._store.inputs()
        seen = map(self._stored_form, self._run.nodes)
        for node in itertools.chain(seen, self._files.only_named(self._store)):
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
            if self._run.nodes[consumer] == nodes.WHOLE_PROCESS:
                # What a library loads outside tests is noted as such. It serves no one else there.
                needs = {at for at in needs if self._run.nodes[at].kind != nodes.LIBRARY}
            for number in numbers[consumer]:
                if not self._run.short_lived.get(consumer) or number in known:
                    kept = serves.setdefault(
                        number, set(() if is_complete else known.get(number, ()))
                    )
                    kept.update(each for at in needs for each in numbers[at] if each != number)
        if is_complete:
            self._store.execute("DELETE FROM serves")
        self._store.set_serves(serves)

    def _add_tests(
        self, before: dict[str, StoredTest], numbers: list[int], unproven: dict[str, str]
    ) -> None:
        store, run = self._store, self._run
        store.set_needs(
            (key, pack(filter(None, map(numbers.__getitem__, test.needs))))
            for key, test in run.tests.items()
        )
        unchanged = self._tried_on_the_same_code(before, unproven)
        ran = [
            StoredTest(
                *(key, test.id, self._runner, test.file, test.name, test.outcome),
                duration=sum(test.durations),
                ran_at=run.started,
                passed_at=run.started if test.outcome == "passed" else old and old.passed_at,
            )
            for key, test in run.tests.items()
            if key not in unproven  # It stands as failed.
            for old in [before.get(key)]
        ]
        waiting = [
            StoredTest(key, test.id, self._runner, test.file, test.name, "new")
            for key, test in run.collected.items()
            if key not in run.tests and key not in before
        ]
        store.set_tests([*ran, *waiting])
        note_how_to_name(store, self._runner, [*ran, *waiting])
        self._add_attempts(unchanged, unproven)

    def _add_owed(self, doubts: shared_state.Doubts, edited: list[TestRun]) -> None:
        """A skipped test is also stale by now if another has written a file that it reads."""
        store, run = self._store, self._run
        tests = store.tests()
        readers = shared_state.readers_of_leftovers(store, self._present, run, tests, edited)
        owed = doubts.owed | readers
        skipped = [key for key, test in run.collected.items() if test.is_skipped and key in tests]
        for key in skipped:
            if (stale := tests[key].stale) is not None and key not in owed:
                owed[key] = store.chain(stale)
        is_settled = not owed and all(test.stale is None for test in tests.values())
        shared_state.learn_leftovers(store, run, is_settled=is_settled)
        if owed:
            first = owed[min(owed)]
            passed = (key for key in run.tests if tests[key].outcome != "failed")
            _set_stale(store, dict.fromkeys(passed, first) | owed)
            wanted = (key for key, test in run.collected.items() if not test.is_skipped)
            if all(key in run.tests for key in wanted):  # Otherwise the user has stopped it.
                self._surprises.owed = [key for key in skipped if key in owed]
                self._surprises.owed_for = reasons.happened(*first[-1])

    def _tried_on_the_same_code(
        self, before: dict[str, StoredTest], unproven: dict[str, str]
    ) -> list[StoredTest]:
        """The tests that were up to date, less those whose new outcome we can blame on a file."""
        found = []
        for key in dict.fromkeys(test.key for test in self._run.in_order.values()):
            old, test = before.get(key), self._run.tests.get(key)
            if old is None or old.stale is not None or old.outcome == "new":
                continue
            differs = test is not None and ledger.differ(old.outcome, test.outcome)
            if test and differs and not old.flaky and key not in unproven:
                if test.outcome == "failed":
                    self._surprises.missed.append(test.id)
                if self._learn(old):
                    continue
            found.append(old)
        return found

    def _add_attempts(self, unchanged: list[StoredTest], unproven: dict[str, str]) -> None:
        run = self._run
        last = ledger.code_states(self._store, min((t.ran_at for t in unchanged), default=now()))
        states = {test.key: last.get(test.key, run.started) for test in unchanged}
        attempts = []
        for test in run.in_order.values():
            outcomes = ["failed"] * (len(test.durations) - 1) + [
                unproven.get(test.key, test.outcome)
            ]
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
            if old.ran_at < changed_at < self._run.started and path not in self._files.written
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
        found = ((path, self._present.status(path)) for path in self._present.all_files)
        return {path: status.st_ctime for path, status in found if status and path.isprintable()}

    def _distrust(self, unchanged: set[Node]) -> None:
        """Tests are not up to date if they saw an older file than the baseline has, and so on."""
        store, run = self._store, self._run
        doubts = [Change(run.nodes[at], "failed") for at in run.failed_fixtures]
        for kind, path, _ in run.nodes:
            is_read = kind in (nodes.FILE, nodes.EFFECTS) and not real.isabs(path)
            is_settled = path in self._files.written or Node(kind, path) in unchanged
            if is_read and not is_settled and self._files.changed_during_run(path):
                doubts.append(Change(Node(kind, path), "changed during the run"))
        if run.is_faulty:
            doubts.append(Change(nodes.WHOLE_PROCESS, "was not fully recorded"))
        if doubts:
            mark_stale(store, self._present, Diff(inputs=doubts), store.tests())
