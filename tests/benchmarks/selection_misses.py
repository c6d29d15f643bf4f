"""Does selection miss a test that an edit breaks, and how many does it pick beside testmon?

    python tests/benchmarks/selection_misses.py [--seed N] [--per-suite N] [--kind KIND] [SUITE...]

Each edit gets one full run, and what fails in it is kept for later runs of this script, as is
testmon's choice. Our own selection is made afresh each time. An edit that hangs is set aside.
"""

import argparse
import itertools
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

from seeded_edits import KINDS, edits

from harness import FRAMEWORK_SUITES, MORE_SUITES, SUITES, WORK, checkout, environment

_PYTEST_FAILURE = re.compile(r"^(?:FAILED|ERROR) (tests.+?)(?: - .*)?$", re.MULTILINE)
_UNITTEST_FAILURE = re.compile(r"^(?:FAIL|ERROR): \S+ \((\S+)\)", re.MULTILINE)
_SKIPPED = re.compile(r"bulldogger: skipped (\d+) of (\d+)")
_OWED = re.compile(r"\d+ skipped tests? must run too.*")
_LOAD_ERROR = re.compile(r"\.py$|_FailedTest|^<")
_GO_ON = ("--continue-on-collection-errors", "--tb=no", "-rfE")
_WHOLE_RUN = "<the run>"  # It failed, and named no test.
_MOST_SECONDS = 40


class Subject:
    def __init__(self, suite, always_runs):
        self.suite, self.always_runs = suite, always_runs
        self.python = environment(f"misses-{suite.name}", "pytest", "pytest-testmon==2.4.2")
        self.root = checkout(suite, self.python, "misses")
        self.is_pytest = "pytest" in suite.args
        self.args = (*suite.args, *_GO_ON) if self.is_pytest else suite.args
        self.files, self.already_red, self.told = None, set(), ""
        self.failures()  # A green run may leave files too, and the next one find them.
        self.files = set(self._files())
        self.already_red = set(self.failures(BULLDOGGER_IMPACT="1"))
        self.known = {node["name"] for node in self.ask("graph")["nodes"] if node["kind"] == "test"}
        self.store = self.root / "tmp/bulldogger/impact.sqlite"
        self.recorded = self.store.read_bytes()
        idle = self.chosen() & self.known
        print(f"{suite.name}: {len(idle)} of {len(self.known)} are selected with no edit")
        self.testmon_total = None

    def run(self, *args, **variables):
        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
            resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
            signal.alarm(4 * _MOST_SECONDS)  # A deadlock uses no CPU.

        done = subprocess.run(
            [self.python, *args],
            cwd=self.root,
            env={**os.environ, "COLUMNS": "1", "PYTHONDONTWRITEBYTECODE": "", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=limit,
            errors="replace",
        )
        for file in sorted(set(self._files()) - self.files) if self.files else ():
            if file.is_dir():  # A broken run may not clean up.
                shutil.rmtree(file)
            elif not file.stem.endswith("_new"):
                file.unlink(missing_ok=True)
        return done

    def _files(self):
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if name not in ("tmp", "__pycache__")]
            yield from (Path(folder, n) for n in files + folders if not n.startswith(".testmon"))

    def ask(self, *command):
        done = self.run("-m", "bulldogger", *command, "--json")
        assert done.stdout.startswith("{"), done.stdout
        return json.loads(done.stdout)["data"]

    def chosen(self):
        data = self.ask("select")
        return self.known if data["run_all"] else {test["id"] for test in data["selected"]}

    def failures(self, **variables):
        """The ids that fail, and did not before the edit. None if the run hangs."""
        done = self.run(*self.args, **variables)
        self.told = done.stdout
        failed = (_PYTEST_FAILURE if self.is_pytest else _UNITTEST_FAILURE).findall(done.stdout)
        failed = set(failed or [_WHOLE_RUN] * bool(done.returncode)) - self.already_red
        return None if done.returncode < 0 else sorted(failed)

    def facts(self, edit):
        file = WORK / "edits" / f"{self.suite.name}-{edit.key}.json"
        if not file.exists():
            self._record_testmon()
            with edit.applied(self.root):
                facts = {"failed": self.failures()}
                facts["testmon"] = None if facts["failed"] is None else self._testmon_share()
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(facts))
        return json.loads(file.read_text())

    def judge(self, edit, facts):
        with edit.applied(self.root):
            chosen = self.chosen()
            # pytest cuts a message off at " - ", which an id may hold too.
            missed = {
                failed
                for failed in set(facts["failed"]) - chosen
                if not any(each.startswith(failed) for each in chosen)
            }
            share = len(chosen & self.known) / len(self.known)
            # Only a run shows files that do not load, and what tests leave behind.
            if missed or self.always_runs:
                failed = self.failures(BULLDOGGER_SELECT="1")
                shown = {*map(_timeless, failed or ()), *[_WHOLE_RUN] * (failed != [])}
                missed = {each for each in missed if _timeless(each) not in shown}
                for skipped, total in _SKIPPED.findall(self.told)[1:]:
                    share = 1 - int(skipped) / int(total)
                    print("   ", *_OWED.findall(self.told)[:1])
                self.store.write_bytes(self.recorded)
                shutil.rmtree(self.store.with_name("impact.sqlite.past"), ignore_errors=True)
        return {**facts, "kind": edit.kind, "share": share, "missed": sorted(missed)}

    def results(self, seed, kinds):
        for edit in edits(self.root, self.suite, seed, kinds):
            facts = self.facts(edit)
            if facts["failed"] is not None:
                result = self.judge(edit, facts)
                print(
                    f"  {self.suite.name} {edit.kind} {edit.place}: {len(facts['failed'])} fail, "
                    f"we select {result['share']:.0%}, testmon {facts['testmon']:.0%}"
                    + (f"; MISSED {result['missed'][:3]}" if result["missed"] else ""),
                    flush=True,
                )
                yield result

    def _record_testmon(self):
        if self.testmon_total is None:
            self._pytest("--testmon")
            shutil.copy(self.root / ".testmondata", self.root.parent / f"{self.suite.name}.testmon")
            self.testmon_total = self._collected()
            assert self._testmon_share() < 0.05, "testmon has recorded nothing"

    def _testmon_share(self):
        shutil.copy(self.root.parent / f"{self.suite.name}.testmon", self.root / ".testmondata")
        share = self._collected("--testmon") / self.testmon_total
        for file in self.root.glob(".testmondata*"):
            file.unlink()
        return share

    def _collected(self, *options):
        lines = self._pytest("--co", "--verbosity=-1", *options).stdout.splitlines()
        return sum(line.startswith("tests/") and "::" in line for line in lines)

    def _pytest(self, *options):
        words = self.suite.args if self.is_pytest else SUITES[0].args
        return self.run(*words, _GO_ON[0], *options)


def _timeless(test_id):
    """Some of marshmallow's ids hold the time of the run."""
    return re.sub(r"(\d\d-\d\d-\d{4} )?\d\d:\d\d:\d\d( \d{4}-\d\d-\d\d)?", "", test_id)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--per-suite", type=int, default=75)
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--run", action="store_true", help="count every follow-up run too")
    options = parser.parse_args()
    results = []
    for suite in SUITES + FRAMEWORK_SUITES + MORE_SUITES:
        if suite.name in options.suites or not (options.suites or suite in MORE_SUITES):
            found = Subject(suite, options.run).results(options.seed, options.kind or KINDS)
            results += itertools.islice(found, options.per_suite)
    print("| Edit | Made | Broke tests | With a miss | Selected | testmon |")
    print("|---|---|---|---|---|---|")
    by_kind = {kind: [each for each in results if each["kind"] == kind] for kind in KINDS}
    by_kind["all"] = results
    # Where a file no longer loads, testmon's share counts none of its tests.
    by_kind["function, if it breaks tests that load"] = [
        each
        for each in by_kind["function"]
        if each["failed"] and not any(map(_LOAD_ERROR.search, each["failed"]))
    ]
    for kind, rows in by_kind.items():
        if rows:
            ours, theirs = (statistics.mean(r[key] for r in rows) for key in ("share", "testmon"))
            broke, missed = (sum(bool(r[key]) for r in rows) for key in ("failed", "missed"))
            print(f"| {kind} | {len(rows)} | {broke} | {missed} | {ours:.1%} | {theirs:.1%} |")


if __name__ == "__main__":
    main()
