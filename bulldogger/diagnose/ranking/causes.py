"""A run's failures joined into causes, by the suspects that they share."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bulldogger.diagnose.ranking.facts import Facts, Failed, with_facts
from bulldogger.diagnose.ranking.suspects import Suspect, as_shares, best_first, rank
from bulldogger.diagnose.runs import Group, Run, load_last_run
from bulldogger.evidence.files import Stored
from bulldogger.host.paths import is_test_file
from bulldogger.impact.nodes import Node
from bulldogger.project.layout import Project

MOST_SUSPECTS = 10
_MOST_RANKED = 12  # Causes. Further failures go by their fingerprints, and get no suspects.
_COST_OF_A_FAULT = 3.0  # One more is about 20 times less likely, unless its suspect has changed.

_Symptom = tuple[Group, list[Failed]]


@dataclass(frozen=True)
class Cause:
    symptoms: Sequence[Group]  # The failures of each fingerprint, most first.
    suspects: Sequence[Suspect] = ()
    tests: Sequence[Failed] = ()

    @property
    def fingerprint(self) -> str:
        return self.symptoms[0].fingerprint

    @property
    def failures(self) -> list[Stored]:
        return [failure for symptom in self.symptoms for failure in symptom.failures]


@dataclass(frozen=True)
class Diagnosis:
    groups: Sequence[Cause]  # Largest first.
    suspects: Sequence[Suspect] = ()  # Of the whole run, best first.


def diagnose(run: Run, project: Project, output: str) -> Diagnosis:
    """Without recorded dependencies, each fingerprint is a cause, and there are no suspects."""

    def work(facts: Facts) -> Diagnosis:
        if not facts.is_recorded:
            return Diagnosis([Cause([group]) for group in run.groups()])
        causes = find_causes(run.groups(), facts)
        shown = [replace(cause, suspects=finished(cause.suspects, facts)) for cause in causes]
        return Diagnosis(shown, finished(_of_whole_run(causes), facts))

    failures = run.section("failures")
    return with_facts(project, output, failures, work) if failures else Diagnosis(())


def find_causes(groups: Sequence[Group], facts: Facts) -> list[Cause]:
    """As few as can explain the failures, unless a few more explain them much better."""
    symptoms = [(group, _failed_tests(group, facts)) for group in groups]
    causes = list(itertools.islice(_cover(symptoms, facts, is_one_fault=True), _MOST_RANKED))
    if len(causes) < len(groups):
        finer = _cover(symptoms, facts, is_one_fault=False)
        sharp = itertools.takewhile(lambda cause: _is_sharp(cause, facts), finer)
        split = list(itertools.islice(sharp, _MOST_RANKED))
        if sum(len(cause.symptoms) for cause in split) == len(groups):
            is_better = _plausibility(split, facts) > _plausibility(causes, facts)
        else:  # Too many to compare. They win over a suspect that says nothing.
            is_better = len(split) == _MOST_RANKED and _is_run_by_all(causes[0], facts)
        causes = split if is_better else causes
    taken = {group.fingerprint for cause in causes for group in cause.symptoms}
    causes += [Cause([group]) for group in groups if group.fingerprint not in taken]
    return sorted(causes, key=lambda cause: -len(cause.failures))


def _cover(left: list[_Symptom], facts: Facts, *, is_one_fault: bool) -> Iterator[Cause]:
    """The best suspect takes the failures that it can explain, and the rest are ranked again."""
    while left:
        ranked = rank(_tests_of(left), facts, is_one_fault=is_one_fault)
        explained = [each for each in left if ranked and _explains(ranked[0], each[1])] or left[:1]
        failed = _tests_of(explained)
        if len(explained) < len(left) or not is_one_fault:
            ranked = rank(failed, facts)
        yield Cause([group for group, _ in explained], ranked, failed)
        taken = {group.fingerprint for group, _ in explained}
        left = [each for each in left if each[0].fingerprint not in taken]


def _fewest_passing(cause: Cause, facts: Facts) -> int:
    """Among its best suspects, of those that all its tests ran."""
    best = [each.node for each in cause.suspects[:3] if not is_test_file(each.path)]
    shared = [node for node in best if all(node in test.ran for test in cause.tests)]
    return min(map(facts.passing, shared), default=facts.passed)


def _is_sharp(cause: Cause, facts: Facts) -> bool:
    return _fewest_passing(cause, facts) <= 2 * len(cause.tests)


def _is_run_by_all(cause: Cause, facts: Facts) -> bool:
    return _faults_assumed(cause) > 0 and 0 < facts.passed == _fewest_passing(cause, facts)


def _plausibility(causes: Sequence[Cause], facts: Facts) -> float:
    """The log of the chance of these outcomes, if each fault fails tests at some unknown rate."""
    total = 0.0
    for cause in causes:
        failing, passing = len(cause.tests), _fewest_passing(cause, facts)
        total -= math.log((failing + passing + 1) * math.comb(failing + passing, failing))
        total -= _COST_OF_A_FAULT * _faults_assumed(cause)
    return total


def _faults_assumed(cause: Cause) -> int:
    """That exceptions from different functions have a caller in common is a poor explanation."""
    lead = cause.suspects[0].node if cause.suspects else None
    if any(lead in test.changed or lead in test.uncommitted for test in cause.tests):
        return 0
    raisers = {test.stack[0] for test in cause.tests if lead in test.stack[1:]}
    is_mere_caller = len(raisers) > 1 and all(lead in test.stack[1:] for test in cause.tests)
    return 1 + len(raisers) * is_mere_caller


def first_failure(project: Project, output: str) -> Stored | None:
    """Of the last run's largest cause; or, where none has failed, a hang or a flaky test."""
    run = load_last_run(output)
    if run is None:
        return None
    causes = diagnose(run, project, output).groups if len(run.groups()) > 1 else run.groups()
    return causes[0].failures[0] if causes else next(iter(run.stored), None)


def failed_like(failure: Stored, groups: Sequence[Group], facts: Facts) -> list[Failed]:
    """The failure's test, and then the others that have failed by the same cause."""
    own = facts.failed(failure)
    causes = find_causes(groups, facts) if facts.is_recorded else []
    fellows = (
        cause.tests for cause in causes if any(t.test_id == own.test_id for t in cause.tests)
    )
    return [own, *(test for test in next(fellows, ()) if test.test_id != own.test_id)]


def finished(ranked: Sequence[Suspect], facts: Facts) -> list[Suspect]:
    """As users get them."""
    best = as_shares(ranked, MOST_SUSPECTS)
    return [replace(each, line=each.line or facts.line_of(each.node)) for each in best]


def _failed_tests(group: Group, facts: Facts) -> list[Failed]:
    """One for each test, however many of its subtests failed."""
    firsts = {failure.document["test"]["id"]: failure for failure in reversed(group.failures)}
    return [facts.failed(failure) for failure in firsts.values()]


def _tests_of(symptoms: Sequence[_Symptom]) -> list[Failed]:
    return list({test.test_id: test for _, tests in reversed(symptoms) for test in tests}.values())


def _explains(suspect: Suspect, tests: Sequence[Failed]) -> bool:
    """That tests share a fixture or a helper is no sign of one cause, unless that has changed."""
    node, is_tests_own = suspect.node, is_test_file(suspect.path)
    runners = sum(node in (test.changed if is_tests_own else test.ran) for test in tests)
    return 2 * runners > len(tests)


def _of_whole_run(causes: Sequence[Cause]) -> list[Suspect]:
    """The best suspects of all causes come first, with a slight bias toward the larger."""
    best: dict[Node, Suspect] = {}
    for cause in causes:
        for suspect in cause.suspects[:MOST_SUSPECTS]:
            weighted = suspect.weighted(len(cause.failures) ** 0.25 / cause.suspects[0].score)
            if suspect.node not in best or best[suspect.node].score < weighted.score:
                best[suspect.node] = weighted
    return best_first(best.values())
