"""A run's failures joined into causes, by the suspects that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bulldogger.diagnose.facts import Facts, Failed, with_facts
from bulldogger.diagnose.runs import Group, Run, load_last_run
from bulldogger.diagnose.suspects import Suspect, as_shares, best_first, is_test_code, rank
from bulldogger.evidence.files import Stored
from bulldogger.impact.nodes import Node
from bulldogger.project import Project

MOST_SUSPECTS = 10
_MOST_RANKED = 12  # Causes. Further failures go by their fingerprints, and get no suspects.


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
    """The best suspect takes the failures that it can explain, and the rest are ranked again."""
    left = [(group, _failed_tests(group, facts)) for group in groups]
    causes: list[Cause] = []
    while left and len(causes) < _MOST_RANKED:
        ranked = rank(_each_once([tests for _, tests in left]), facts)
        explained = [each for each in left if ranked and _explains(ranked[0], each[1])] or left[:1]
        failed = _each_once([tests for _, tests in explained])
        if len(explained) < len(left):
            ranked = rank(failed, facts)
        causes.append(Cause([group for group, _ in explained], ranked, failed))
        taken = {group.fingerprint for group, _ in explained}
        left = [each for each in left if each[0].fingerprint not in taken]
    causes += [Cause([group]) for group, _ in left]
    return sorted(causes, key=lambda cause: -len(cause.failures))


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


def _each_once(lists: Sequence[Sequence[Failed]]) -> list[Failed]:
    return list({test.test_id: test for tests in reversed(lists) for test in tests}.values())


def _explains(suspect: Suspect, tests: Sequence[Failed]) -> bool:
    """That tests share a fixture or a helper is no sign of one cause, unless that has changed."""
    node, is_tests_own = suspect.node, is_test_code(suspect.path)
    runners = sum(node in (test.changed if is_tests_own else test.ran) for test in tests)
    return 2 * runners > len(tests)


def _of_whole_run(causes: Sequence[Cause]) -> list[Suspect]:
    """Each cause has the same weight for its best suspect, but for a bias toward the larger."""
    best: dict[Node, Suspect] = {}
    for cause in causes:
        for suspect in cause.suspects[:MOST_SUSPECTS]:
            weighted = suspect.weighted(len(cause.failures) ** 0.25 / cause.suspects[0].score)
            if suspect.node not in best or best[suspect.node].score < weighted.score:
                best[suspect.node] = weighted
    return best_first(best.values())
