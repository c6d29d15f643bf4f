"""Red runs of the real suites, each with one faulty function. They are kept for later use.

    python tests/benchmarks/faulty_runs.py [--seed N] [--per-suite N]

Each follows a green run, and has ten harmless edits to other functions that the tests run.
"""

import argparse
import ast
import contextlib
import os
import random
import resource
import shutil
import sqlite3
import subprocess
from pathlib import Path

from harness import SUITES, WORK, checkout, environment, measure
from mutants import Mutant, mutants

HARMLESS_EDITS = 10
QUIET = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_KEPT = WORK / "red-runs"  # Remove it when the recording of dependencies has changed.


class Subject:
    def __init__(self, suite, python, label):
        self.suite, self.python = suite, python
        self.root = checkout(suite, python, label)
        self._green = _KEPT / f"{suite.name}-green"
        if not self._green.exists():
            done = measure([python, *suite.args], self.root, **_variables(self._green))
            assert done.code == 0, done.output
            (self._green / "seconds").write_text(str(round(3 * done.cpu) + 2))
        with contextlib.closing(sqlite3.connect(self._green / "impact.sqlite")) as store:
            self._ran = set(store.execute("SELECT path, name FROM nodes WHERE kind = 'function'"))

    def killed(self, seed):
        """Each mutant that fails a test and does not hang, with the output folder of its run."""
        for mutant in mutants(self.root, self.suite.package, "function", seed):
            if (mutant.path, mutant.name) in self._ran:
                output = _KEPT / f"{self.suite.name}-{mutant.key}"
                if not (output / "status").exists():
                    self._run(mutant, output)
                if int((output / "status").read_text()) > 0:
                    yield mutant, output

    @contextlib.contextmanager
    def edited(self, mutant):
        with contextlib.ExitStack() as stack:
            stack.enter_context(mutant.applied(self.root))
            others = sorted(self._ran - {(mutant.path, mutant.name)})
            random.Random(mutant.key).shuffle(others)
            edits = filter(None, (self._harmless(*each) for each in others))
            for _, edit in zip(range(HARMLESS_EDITS), edits, strict=False):
                stack.enter_context(edit.applied(self.root))
            yield

    def _harmless(self, path, name):
        """An unused variable, put before the function's last statement."""
        if not path.startswith(self.suite.package + "/"):
            return None
        node = ast.parse(Path(self.root, path).read_bytes())
        for part in name.replace(".<locals>", "").split("."):
            named = [each for each in node.body if getattr(each, "name", None) == part]
            if not named:
                return None
            node = named[-1]
        last = node.body[-1]
        if last.lineno == node.lineno or hasattr(last, "decorator_list") or len(named) > 1:
            return None
        place = (last.lineno, last.col_offset)
        return Mutant("harmless", path, name, place * 2, "_unused = 0\n" + " " * last.col_offset)

    def _run(self, mutant, output):
        seconds = int((self._green / "seconds").read_text())

        def limit():
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

        shutil.rmtree(output, ignore_errors=True)
        shutil.copytree(self._green, output)
        brief = ["--tb=no"] if "pytest" in self.suite.args else []
        with self.edited(mutant):
            try:
                status = subprocess.run(
                    [self.python, *self.suite.args, *brief],
                    cwd=self.root,
                    env={**os.environ, **_variables(output)},
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    preexec_fn=limit,
                    timeout=4 * seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                status = -1
        (output / "status").write_text(str(status))


def _variables(output):
    return {"BULLDOGGER_IMPACT": "1", "BULLDOGGER_OUTPUT_DIR": str(output), **QUIET}


def red_runs(label, seed, per_suite):
    """The suites take turns, so that an unfinished pass is still a fair sample."""
    python = environment(label, "pytest")
    subjects = [Subject(suite, python, label) for suite in SUITES]
    sources = [(subject, subject.killed(seed)) for subject in subjects]
    for _ in range(per_suite):
        for subject, source in sources:
            yield subject, *next(source)


def options_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--per-suite", type=int, default=20)
    return parser


if __name__ == "__main__":
    options = options_parser(__doc__).parse_args()
    for subject, mutant, _ in red_runs("faulty", options.seed, options.per_suite):
        print(subject.suite.name, mutant.path, mutant.name, flush=True)
