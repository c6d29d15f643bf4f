"""What failure evidence costs. `python tests/benchmarks/evidence.py [PART...]`"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from harness import SUITES, checkout, environment, fastest, measure

ON = {"BULLDOGGER_ENABLE": "1"}
# A fault in each suite's package that fails some of its tests: file, text, replacement.
PLANTED = {
    "sqlparse": ("utils.py", "val = val[1:-1]", "val = val[1:]"),
    "marshmallow": ("validate.py", "length = len(value)", "length = len(value) + 1"),
    "tomlkit": ("_utils.py", 'day = int(m.group("day"))', "day = 1"),
    "markdown": ("util.py", 'text = text.replace("<", "&lt;")', 'text = text.replace("<", "&gt;")'),
    "cachetools": ("keys.py", "return args\n", "return args[1:]\n"),
}
# Only the time that Python spends on its .pth files: a whole start varies by more than we add.
TIME_SITE = """
import site, sys, time
started = time.process_time()
site.main()
print(time.process_time() - started, len(sys.modules))
"""


def startup(python, folder):
    bare = environment("bare", bulldogger=False)
    # From 3.13, reading any .pth file at all imports a codec. Most environments have one.
    next(Path(bare).parents[1].glob("lib/*/site-packages")).joinpath("inert.pth").write_text("#")
    ours = environment("only-us")
    contenders = {"without": (bare, {}), "switched off": (ours, {}), "on, no tests": (ours, ON)}
    results = {name: [] for name in contenders}
    for _ in range(60):
        for name, (interpreter, variables) in contenders.items():
            output = measure([interpreter, "-S", "-c", TIME_SITE], folder, **variables).output
            results[name].append(tuple(map(float, output.split())))
    base, modules = min(results.pop("without"))
    for name, runs in results.items():
        seconds, loaded = min(runs)
        print(
            f"start-up, {name}: +{(seconds - base) * 1e3:.2f} ms, +{loaded - modules:.0f} modules"
        )


def one_failure(python, folder):
    times = in_process(python, folder, "failures")
    ours, sentry = times["ours"] * 1e3, times["sentry"] * 1e3
    print(f"one failure: {ours:.3f} ms, sentry-sdk {sentry:.3f} ms, {ours / sentry:.2f}x")
    print(f"a local of 10 million items against 20: {times['huge'] / times['small']:.2f}x")


def handlers(python, folder):
    times = in_process(python, folder, "handlers")
    for loop in ("caught", "caught_from_a_call", "suppressed", "through_finally"):
        on, off = times[f"{loop} on"], times[f"{loop} off"]
        print(f"exception, {loop}: +{(on - off) * 1e6:.3f} µs, {on / off:.2f}x")


def in_process(python, folder, part):
    script = shutil.copy(Path(__file__).with_name("one_failure.py"), folder)
    return json.loads(measure([python, script, part], folder).output)


def many_failures(python, folder):
    Path(folder, "many.py").write_text(
        "import bulldogger, sys\n"
        "def fail(n):\n"
        "    rows, password = [n] * 5, f'pw-{n:08}'\n"
        "    raise ValueError(n)\n"
        "bulldogger.start()\n"
        "for n in range(int(sys.argv[1])):\n"
        "    try: fail(n)\n"
        "    except ValueError as error: bulldogger.record_failure(error, f'test_{n}')\n"
    )
    runs = {
        str(count): lambda count=count: measure([python, "many.py", str(count)], folder)
        for count in (1, 1000, 10_000)
    }
    one, few, many = fastest(3, **runs).values()
    ratio = (many.cpu - one.cpu) / (few.cpu - one.cpu)
    print(
        f"10,000 failures against 1,000: {ratio:.1f}x, {many.peak_mb:.0f} and {few.peak_mb:.0f} MB"
    )


def green(python, folder):
    for runner in ("unittest", "pytest"):
        Path(folder, "test_one.py").write_text(
            "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"
        )
        off, on = both_ways([python, "-m", runner, "test_one.py"], folder, 25)
        print(f"once, under {runner}: +{(on.cpu - off.cpu) * 1e3:.0f} ms")
    for suite in SUITES:
        off, on = both_ways([python, *suite.args], checkout(suite, python, "evidence"), 9)
        assert off.code == on.code == 0, on.output
        added = (on.cpu - off.cpu) * 1e3
        print(
            f"green {suite.name}: {off.cpu:.2f} s, +{added:.0f} ms, {on.cpu / off.cpu:.3f}x in all"
        )


def both_ways(command, folder, rounds):
    return fastest(
        rounds, off=lambda: measure(command, folder), on=lambda: measure(command, folder, **ON)
    ).values()


def outcomes(python, folder):
    """Not a timing: the same outcomes with and without us, and a file for every failure."""
    for suite in SUITES:
        root = checkout(suite, python, "evidence")
        for state in ("green", "planted"):
            if state == "planted":
                name, text, replacement = PLANTED[suite.name]
                path = root / suite.package / name
                assert text in path.read_text(), path
                path.write_text(path.read_text().replace(text, replacement))
            for flags in ([], ["-W", "error"]):
                off, on = both_ways([python, *flags, *suite.args], root, 1)
                assert (on.code, verdicts(on)) == (off.code, verdicts(off)), on.output
                assert "the run goes on" not in on.output
                failed = len(re.findall(r"(?m)^(?:FAIL|ERROR)(?::|ED)? (?!\()", on.output))
                files = len(list(root.glob("tmp/bulldogger/run-*/[0-9]*.json")))
                assert files == failed and (failed or state == "green"), (files, failed)
                shutil.rmtree(root / "tmp", ignore_errors=True)
                print(f"{suite.name}, {state} {' '.join(flags)}: exit {on.code}, {files} files")


def verdicts(timing):
    lines = r"(?m)^(?:FAIL|ERROR)(?::|ED)? \S+|^Ran \d+|^OK.*|^FAILED \(.*|\d+ (?:passed|failed)"
    return re.findall(lines, timing.output)


PARTS = [startup, one_failure, handlers, many_failures, green, outcomes]

if __name__ == "__main__":
    print("Python", sys.version.split()[0])
    interpreter = environment("evidence", "pytest", "sentry-sdk<3")
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(interpreter, scratch)
