"""Does selection miss a test that a fault breaks, and how many does it pick beside testmon?

    python tests/benchmarks/selection_recall.py [--seed N] [--per-suite N] [SUITE...]

Each mutant gets one full run, and what fails in it is kept for later runs of this script, as is
testmon's choice. Our own selection is made afresh each time.
"""

import argparse
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

from harness import SUITES, WORK, checkout, environment, measure
from mutants import KINDS, mutants

_SHARES = {"function": 0.5, "constant": 0.3, "attribute": 0.2}
_TRIES_PER_KILL = 4
_PYTEST_FAILURE = re.compile(r"^(?:FAILED|ERROR) (.+?)(?: - .*)?$", re.MULTILINE)
_UNITTEST_FAILURE = re.compile(r"^(?:FAIL|ERROR): \S+ \((\S+)\)", re.MULTILINE)
# pytest cannot collect one class of markdown's, and would stop there.
_PYTEST = ("-m", "pytest", "-q", "-pno:cacheprovider", "--continue-on-collection-errors")
_TESTMON = (*_PYTEST, "--testmon", "tests")
_WITHOUT_TESTMON = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


class Subject:
    def __init__(self, suite, python):
        self.suite, self.python = suite, python
        self.root = checkout(suite, python, "recall")
        self.is_pytest = "pytest" in suite.args
        recording = self.run(*suite.args, BULLDOGGER_IMPACT="1", **_WITHOUT_TESTMON)
        assert recording.code == 0, recording.output
        self.seconds = round(3 * recording.cpu) + 1
        self.known = {node["name"] for node in self.ask("graph")["nodes"] if node["kind"] == "test"}
        self.testmon_total = None

    def run(self, *args, **variables):
        return measure([self.python, *args], self.root, **variables)

    def ask(self, *command):
        done = self.run("-m", "bulldogger", *command, "--json", **_WITHOUT_TESTMON)
        assert done.output.startswith("{"), done.output
        return json.loads(done.output)["data"]

    def failures(self, *only):
        """The ids that fail, among all tests or those given. None if the run hangs."""

        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (self.seconds, self.seconds))
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
            signal.alarm(3 * self.seconds)  # A deadlock uses no CPU.

        alone = self.suite.args[:-1] if self.is_pytest else self.suite.args[:2]
        args = [*alone, *only] if only else self.suite.args
        quiet = ["--tb=no", "-rfE"] if self.is_pytest else []
        done = subprocess.run(
            [self.python, *args, *quiet],
            cwd=self.root,
            env={**os.environ, **_WITHOUT_TESTMON, "COLUMNS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=limit,
        )
        text = done.stdout.decode(errors="replace")
        failed = set((_PYTEST_FAILURE if self.is_pytest else _UNITTEST_FAILURE).findall(text))
        return None if done.returncode < 0 else sorted(failed)

    def record_testmon(self):
        if self.testmon_total is None:
            self.run(*_TESTMON)
            shutil.copy(self.root / ".testmondata", self.root.parent / "testmondata")
            self.testmon_total = self._collected(*_PYTEST, "tests")
            assert self.testmon_share() < 0.05, "testmon has recorded nothing"

    def testmon_share(self):
        for file in self.root.glob(".testmondata*"):
            file.unlink()
        shutil.copy(self.root.parent / "testmondata", self.root / ".testmondata")
        return self._collected(*_TESTMON) / self.testmon_total

    def _collected(self, *args):
        lines = self.run(*args, "--co").output.splitlines()
        return sum(line.startswith("tests/") and "::" in line for line in lines)

    def facts(self, mutant):
        """A mutant that stops tests from loading is set aside: the runner itself reports that."""
        file = WORK / "mutants" / f"{self.suite.name}-{mutant.key}.json"
        facts = json.loads(file.read_text()) if file.exists() else {}
        if "testmon" not in facts:
            self.record_testmon()
            with mutant.applied(self.root):
                failed = facts["failed"] if facts else self.failures()
                loads = failed and not any(map(_is_load_error, failed))
                facts = {"failed": failed, "testmon": self.testmon_share() if loads else None}
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(facts))
        return facts

    def judge(self, mutant, facts):
        with mutant.applied(self.root):
            data = self.ask("select")
        chosen = {test["id"] for test in data["selected"]}
        # pytest cuts a message off at " - ", which an id may hold too.
        missed = [
            failed
            for failed in facts["failed"]
            if failed not in chosen and not any(each.startswith(failed) for each in chosen)
        ]
        alone = []
        if missed:  # A test may fail only from what an earlier failure left behind.
            with mutant.applied(self.root):
                alone = self.failures(*missed)
        share = len(chosen & self.known) / len(self.known)
        return {
            "kind": mutant.kind,
            "share": share,
            "testmon": facts["testmon"],
            "missed": missed,
            "alone": alone,
        }


def _is_load_error(failed):
    return "_FailedTest" in failed or failed.endswith(".py")


def killed(subject, kind, wanted, seed):
    candidates = mutants(subject.root, subject.suite.package, kind, seed)
    for _, mutant in zip(range(wanted * _TRIES_PER_KILL), candidates, strict=False):
        facts = subject.facts(mutant)
        if facts["testmon"] is not None:
            result = subject.judge(mutant, facts)
            print(
                f"  {subject.suite.name} {kind} {Path(mutant.path).name}:{mutant.name}: "
                f"{len(facts['failed'])} fail, we select {result['share']:.0%}, "
                f"testmon {result['testmon']:.0%}; missed {result['missed'][:3]}",
                flush=True,
            )
            yield result
            if (wanted := wanted - 1) == 0:
                return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--per-suite", type=int, default=40)
    options = parser.parse_args()
    python = environment("recall", "pytest", "pytest-testmon==2.4.2")
    results = []
    for suite in SUITES:
        if suite.name in options.suites or not options.suites:
            subject, left = Subject(suite, python), options.per_suite
            for kind in reversed(KINDS):  # Functions make up for a lack of the others.
                wanted = left if kind == "function" else round(options.per_suite * _SHARES[kind])
                found = list(killed(subject, kind, wanted, options.seed))
                results += found
                left -= len(found)
    print("| Edit | Mutants | Missed | Of those, fail alone | Selected | testmon |")
    print("|---|---|---|---|---|---|")
    for kind in KINDS:
        if rows := [each for each in results if each["kind"] == kind]:
            ours, theirs = (statistics.mean(r[key] for r in rows) for key in ("share", "testmon"))
            missed, alone = (sum(len(r[key]) for r in rows) for key in ("missed", "alone"))
            print(f"| {kind} | {len(rows)} | {missed} | {alone} | {ours:.1%} | {theirs:.1%} |")


if __name__ == "__main__":
    main()
