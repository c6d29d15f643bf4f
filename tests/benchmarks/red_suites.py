"""Real suites with every test made to fail. `python tests/benchmarks/red_suites.py [SUITE...]`

For each: the cost under the variable and under `run`, against the plain red run, and whether the
outcomes are the same, each failure has its file, and none of those is degraded by us.
"""

import collections
import os
import shutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from harness import FRAMEWORK_SUITES, MORE_SUITES, SUITES, checkout, environment, fastest, measure
from reddening import Outcomes, evidence_of, redden

ROUNDS = int(os.environ.get("ROUNDS", "2"))


def examine(suite):
    python = environment(f"red-{suite.name}")
    folder = checkout(suite, python, "red")
    redden(folder / "tests")
    output = folder / "tmp" / "bulldogger"
    found = {}

    def run(name, *command, **variables):
        shutil.rmtree(output, ignore_errors=True)
        timing = measure([*command, python, *suite.args], folder, **variables)
        found[name] = evidence_of(output) if output.exists() else []
        return timing

    times = fastest(
        ROUNDS,
        plain=lambda: run("plain"),
        variable=lambda: run("variable", BULLDOGGER_ENABLE="1"),
        run=lambda: run("run", python, "-m", "bulldogger", "run", "--"),
    )
    plain = times.pop("plain")
    expected = Outcomes.of(plain.output)
    line = f"{suite.name}: {expected.failures} failures in {plain.cpu:.2f} s"
    problems = []
    for name, timing in times.items():
        line += f"; {name} {timing.cpu / plain.cpu:.2f}x"
        errors = collections.Counter(each.get("capture_error") for each in found[name])
        if (Outcomes.of(timing.output), timing.code) != (expected, plain.code):
            problems.append(f"{name}: other outcomes, {Outcomes.of(timing.output).counts}")
        if len(found[name]) != expected.failures:
            problems.append(f"{name}: {len(found[name])} files")
        if "the run goes on" in timing.output:
            problems.append(f"{name}: an internal error")
        problems += [f"{name}: {n} with '{error}'" for error, n in errors.items() if error]
    print(line, *problems, sep="\n  ", flush=True)
    return not problems


if __name__ == "__main__":
    suites = (*SUITES, *FRAMEWORK_SUITES, *MORE_SUITES)
    results = [examine(each) for each in suites if each.name in (sys.argv[1:] or [each.name])]
    sys.exit(not all(results))
