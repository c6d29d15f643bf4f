"""Every command, variable and API call, on a generated project and on one ten times as large."""

import tempfile
from pathlib import Path

from harness import environment, fastest, measure

MODULE = """
import time
RATE = {n}
def price(order):
    return sum(cost(line) for line in order) + RATE
def cost(line):
    return line["cents"] * line["count"]{fault}
async def handle(order):
    time.sleep(0)
    return price(order)
"""
TEST = """
    def test_{k}(self):
        order = [{{"cents": {k}, "count": n}} for n in range(5)]
        self.assertEqual(shop.price(order), {k} * 10 + shop.RATE)
"""
API = """
import bulldogger, sys
from shop0 import price
def work():
    for n in range(int(sys.argv[2]) * 100):
        price([{"cents": n, "count": 1}])
if sys.argv[1] == "record_failure":
    bulldogger.start()
    for n in range(int(sys.argv[2]) * 2):
        try: price([{}])
        except KeyError as error: bulldogger.record_failure(error)
elif sys.argv[1] == "probe":
    with bulldogger.probe("shop0:cost") as first: work()
    bulldogger.probe_compare(first.path, first.path)
else:
    with bulldogger.record() as trace: work()
    bulldogger.trace_to_sqlite(trace.path, "trace.sqlite")
"""


def generate(root, modules):
    """Ten tests for each module, and a fault in every tenth module."""
    (root / "pyproject.toml").touch()
    (root / "api.py").write_text(API)
    for n in range(modules):
        (root / f"shop{n}.py").write_text(MODULE.format(n=n, fault="" if n % 10 else " + 1"))
        head = f"import unittest, shop{n} as shop\nclass T(unittest.TestCase):"
        (root / f"test_{n}.py").write_text(head + "".join(TEST.format(k=k) for k in range(10)))


def timings(python, root, modules):
    tests = [python, "-m", "unittest"]

    def time(*words, **variables):
        best = fastest(2, it=lambda: measure([str(w) for w in words], root, **variables))["it"]
        assert best.code in (0, 1, 10, 20) and "the run goes on" not in best.output, best.output
        return best.cpu

    def command(*words):
        return time(python, "-m", "bulldogger", *words)

    def newest(pattern):
        return next((root / "tmp/bulldogger/latest").resolve().glob(pattern))

    yield "plain run", time(*tests)
    for name, value in {"PROBE": "shop0:cost", "RECORD": "1", "AUDIT": "1"}.items():
        yield f"`{name}`", time(*tests, **{f"BULLDOGGER_{name}": value})
    for name in ("ENABLE", "IMPACT", "SELECT"):
        yield f"`{name}`", time(*tests, **{f"BULLDOGGER_{name}": "1"})
    for call in ("record_failure", "probe", "record"):
        yield f"API `{call}`", time(python, "api.py", call, modules)
    yield "`probe`", command("probe", "shop0:cost", "--", *tests)
    yield "`compare`", command("compare", newest("probe-*"), newest("probe-*"))
    yield "`record`", command("record", "--", *tests)
    yield "`export`", command("export", newest("trace-*"), "--format=sqlite", "--out=out.sqlite")
    yield "`audit runtime`", command("audit", "runtime", "--", *tests)
    yield "`run`", command("run", "--", *tests)
    for words in (
        *(["show"], ["show", "1"], ["why", "1"], ["lines", "price#1"]),
        ["eval", "price#1", "--line=5", "order"],
        *(["select"], ["explain", "test_0.T.test_0"], ["graph"], ["metrics"]),
        *(["audit", "static"], ["report"], ["doctor"], ["skill"]),
    ):
        name = " ".join(words[: 2 if words[0] in ("audit", "show") else 1])
        yield f"`{name}`", command(*words)
    (root / "tmp/bulldogger").rename(root / "tmp/shard")
    yield "`merge`", command("merge", "tmp/shard")


def main():
    python = environment("commands")
    columns = []
    for modules in (50, 500):
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), modules)
            columns.append(dict(timings(python, Path(folder), modules)))
    print("| | 500 tests | 5,000 tests |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:.2f} s | {columns[1][name]:.2f} s |")


if __name__ == "__main__":
    main()
