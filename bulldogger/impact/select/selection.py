"""Which tests to run, and why."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from bulldogger.impact.nodes import Chain, Chains, Change, Node
from bulldogger.impact.select import new_tests, targets
from bulldogger.impact.select.affected import Impact, impact_of
from bulldogger.impact.select.diff import Diff, diff_from_baseline
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.reasons import sentence
from bulldogger.impact.select.rules import Rules
from bulldogger.impact.store import database, past
from bulldogger.impact.store.database import Database, StoredTest
from bulldogger.source.modules import ModuleMap

_MOST_FILES_READ_FOR_TESTS = 200
_OUTCOME_REASONS = {"failed": "failed last time", "new": "is new: it has never finished"}


class Selected(NamedTuple):
    test: StoredTest
    reasons: tuple[str, ...]
    chains: Chains = ()


@dataclass
class Selection:
    run_all: str | None = None  # Why, if so.
    run_all_chain: Chain = ()
    selected: list[Selected] = field(default_factory=list)
    skipped: list[StoredTest] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    uncovered: list[Node] = field(default_factory=list)
    ids_are_targets: bool = False

    def targets(self) -> list[str]:
        chosen = [each.test for each in self.selected]
        return targets.targets_of(chosen, self.skipped, ids_are_targets=self.ids_are_targets)


def select(
    present: Present, rules: Rules, *, base: str | None = None, pre_edit: str | None = None
) -> Selection:
    try:
        with database.reading(present.output) as opened:
            if pre_edit is not None:
                from bulldogger.impact.select.git_diff import diff_of_planned_edit

                diff = diff_of_planned_edit(pre_edit, opened, present)
                return _Selector(opened, present, diff).affected_only()
            diff = diff_from_baseline(opened, present)
            flaky = {key for (key,) in opened.execute("SELECT key FROM tests WHERE flaky")}
            with past.matching(diff, present) as earlier:
                store, diff = (earlier, Diff()) if earlier else (opened, diff)
                if base is not None:
                    from bulldogger.impact.select.git_diff import add_changes_since

                    add_changes_since(base, diff, store, present)
                return _Selector(store, present, diff).all_that_must_run(rules, flaky)
    except database.Unusable as problem:
        return Selection(run_all=str(problem))
    except OSError as error:
        return Selection(run_all=f"the store cannot be read ({error.strerror})")


class _Selector:
    def __init__(self, opened: Database, present: Present, diff: Diff) -> None:
        self._store = opened
        self._present = present
        self._diff = diff
        self._tests = opened.tests()
        self._impact: Impact = impact_of(diff, opened, present, self._tests)
        self._sentences = functools.cache(lambda chains: tuple(map(sentence, chains)))
        self._stored_chain = functools.cache(opened.chain)

    def affected_only(self) -> Selection:
        selection = self._begin()
        for key, test in self._tests.items():
            self._place(selection, test, (), self._impact.chains.get(key, ()))
        return self._finish(selection)

    def all_that_must_run(self, rules: Rules, flaky: set[str]) -> Selection:
        selection = self._begin()
        for key in new_tests.removed_tests(self._diff, self._tests):
            del self._tests[key]
        for key, test in self._tests.items():
            reasons: tuple[str, ...] = ()
            chains = self._impact.chains.get(key, ())
            if test.stale is not None and not chains:
                chains = (self._stored_chain(test.stale),)
            if test.outcome in _OUTCOME_REASONS:
                reasons += (_OUTCOME_REASONS[test.outcome],)
            if test.flaky or key in flaky:
                reasons += ("is flaky",)
            if rules.must_run and (pattern := rules.requiring(test.id, test.file)):
                reasons += (f"matches the must-run rule {pattern}",)
            self._place(selection, test, reasons, chains)
        if self._present.options is None:  # A runner finds new tests by itself.
            selection.selected += self._new_tests()
        return self._finish(selection)

    def _begin(self) -> Selection:
        impact = self._impact
        selection = Selection(changes=impact.changes, uncovered=impact.uncovered)
        if impact.everything:
            selection.run_all = sentence(impact.everything)
            selection.run_all_chain = impact.everything
        return selection

    def _finish(self, selection: Selection) -> Selection:
        """Cases that have never run are on record under their function's id, and listed once."""
        by_id = {(each.test.id, each.test.file): each for each in selection.selected}
        selection.selected = [by_id[place] for place in sorted(by_id)]
        runners = {each.test.runner for each in selection.selected}
        selection.ids_are_targets = all(targets.are_ids(self._store, each) for each in runners)
        return selection

    def _place(
        self, selection: Selection, test: StoredTest, reasons: tuple[str, ...], chains: Chains
    ) -> None:
        chains = (selection.run_all_chain,) if selection.run_all else chains
        if reasons or chains:
            selection.selected.append(Selected(test, self._sentences(chains) + reasons, chains))
        else:
            selection.skipped.append(test)

    def _new_tests(self) -> list[Selected]:
        waiting = new_tests.after(self._diff, self._store, self._tests)
        waiting = {entry for entry in waiting if self._present.status(entry[0])}
        unread = {entry for entry in waiting if entry[1] == new_tests.WHOLE_FILE}
        for path, _ in unread if len(unread) <= _MOST_FILES_READ_FOR_TESTS else ():
            if (outline := self._present.outline(path)) is not None:
                waiting.remove((path, new_tests.WHOLE_FILE))
                waiting |= {(path, name) for name in new_tests.tests_in(outline)}
        runner = self._store.meta("runner")
        found = []
        for path, name in waiting:
            reason = "could not be loaded last time" if name == new_tests.UNLOADABLE else "is new"
            name = name.strip(new_tests.UNLOADABLE)
            if test_id := targets.runner_of(runner).new_id(path, self._modules.name(path), name):
                test = StoredTest("", test_id, runner, path, name, "new")
                found.append(Selected(test, (reason,)))
        return found

    @functools.cached_property
    def _modules(self) -> ModuleMap:
        return ModuleMap(self._present.python_files)
