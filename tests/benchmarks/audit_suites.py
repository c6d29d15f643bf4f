"""Real async suites, with the runtime audit off and on: python tests/benchmarks/audit_suites.py

None of the chosen tests opens a connection. The exit status is 1 if any outcome differs.
"""

import re
import sys

from harness import Suite, checkout, environment, measure

ROUNDS = 3
_PYTEST = (
    "-m",
    "pytest",
    "-q",
    "-rA",
    "-p",
    "no:cacheprovider",
    "-o",
    "addopts=",
    "-o",
    "filterwarnings=",
)
_NEEDS = (
    "pytest",
    "pytest-asyncio",
    "pytest-timeout",
    "pytest-mock",
    "async-timeout",
    "typing-extensions",
)
_TRIO = ("run", "mock_clock", "instrumentation", "guest_mode", "ki", "local", "thread_cache")
_TRIO_FILES = [f"src/trio/_core/_tests/test_{name}.py" for name in _TRIO]
SUITES = (
    Suite("async-lru", "2.5.0", _NEEDS, (*_PYTEST, "tests"), "async_lru"),
    Suite("janus", "2.1.1", _NEEDS, (*_PYTEST, "tests", "--ignore-glob=*benchmarks*"), "janus"),
    # Virtual clocks on asyncio, and in aiotools a test on `all_tasks()`.
    Suite("looptime", "0.9", _NEEDS, (*_PYTEST, "tests"), "looptime"),
    Suite("aiotools", "2.2.4", _NEEDS, (*_PYTEST, "tests", "--ignore-glob=*server*"), "src"),
    Suite(
        "trio",
        "0.35.0",
        _NEEDS,
        (*_PYTEST, "-p", "trio._tests.pytest_plugin", "-p", "no:asyncio", *_TRIO_FILES),
        "src",
    ),
)


def outcomes(timing):
    return set(re.findall(r"(?m)^(PASSED|FAILED|ERROR|XFAIL|XPASS) (\S+)", timing.output))


def main(chosen):
    differ = False
    for suite in (each for each in SUITES if each.name in chosen or not chosen):
        python = environment(f"audit-{suite.name}")
        folder = checkout(suite, python, "audit")
        without, audited = set(), set()
        for _ in range(ROUNDS):  # Some tests time themselves, and can fail on a busy machine.
            without |= outcomes(measure([python, *suite.args], folder))
            audited |= outcomes(measure([python, *suite.args], folder, BULLDOGGER_AUDIT="1"))
            if without == audited:
                break
        passed, passed_audited = (
            {x for how, x in each if how == "PASSED"} for each in (without, audited)
        )
        changed = sorted(passed ^ passed_audited)
        differ |= bool(changed) or not passed
        tests = len({name for _, name in without})
        print(f"{suite.name}: {len(passed)} of {tests} pass; changed: {changed}", flush=True)
    return differ


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
