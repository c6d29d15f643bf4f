import json
import sys
from pathlib import Path

import pytest

SHOP = """
    from math import sqrt

    def total(n):
        return n

    class Invoice:
        def amount(self):
            pass
"""


def test_workers_and_children_add_up_and_outcomes_stay(project, last_probe):
    project.write("shop.py", SHOP)
    project.write("conftest.py", "def helper(): pass\nhelper()")
    project.write(
        "test_shop.py",
        """
        import subprocess, sys, pytest, shop

        @pytest.mark.parametrize("n", range(6))
        def test_total(n):
            assert shop.total(n) != 5

        def test_child():
            command = [sys.executable, "-c", "import shop; shop.total(None)"]
            assert subprocess.run(command, capture_output=True).stderr == b""
        """,
    )
    targets = ("shop:total", "test_shop:test_total", "conftest:helper")
    command = (sys.executable, "-m", "pytest", "-p", "xdist", "-n2")
    done = project.cli("probe", *targets, "--json", "--", *command)
    assert (done.code, "1 failed, 6 passed" in done.err) == (1, True)
    assert done.data["methods"] == last_probe()["methods"]
    total, test, helper = done.data["methods"].values()
    assert total["returns"]["classes"] == {"int": 6, "NoneType": 1}
    assert (test["calls"], test["raised"], helper["calls"]) == (6, {"AssertionError": 1}, 3)
    table = project.cli("show", done.data["path"]).out
    assert "shop:total  7 calls, 0 raised" in table and "test_shop.py:5 in test_total (6)" in table


def test_forks_and_pools_count_once_and_a_killed_child_is_named(project, last_probe, events_of):
    project.write("shop.py", SHOP)
    project.write(
        "program.py",
        """
        import multiprocessing, os, shop

        if __name__ == "__main__":
            shop.total(0)
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    pool.map(shop.total, range(20))
            for leave in (lambda: os._exit(0), lambda: os.kill(os.getpid(), 9)):
                if not os.fork():
                    shop.total(0)
                    leave()
                os.wait()
        """,
    )
    done = project.python("program.py", PROBE="shop:total", RECORD=1)
    probe = last_probe()
    assert (probe["methods"]["shop:total"]["calls"], probe["processes_lost"]) == (42, 1)
    assert "the counts are too low" in done.err
    events = [event for path in project.output.glob("latest/trace-*") for event in events_of(path)]
    assert sum(event["event"] == "call" and event["method"] == "total" for event in events) == 43


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ("shop:totl", "Did you mean shop:total?"),
        ("shop:Invoice.amont", "Did you mean shop:Invoice.amount?"),
        ("shop:amount", "Did you mean shop:Invoice.amount"),
        ("shop:Invoice", "Name one of its methods: shop:Invoice.amount."),
        ("shop.Invoice.amount", "Did you mean shop:Invoice.amount?"),
        ("shop.py::total", "Did you mean shop:total?"),
        ("builtins:str.join", "is a C function"),
    ],
)
def test_a_wrong_target_is_refused_before_the_run(project, target, said):
    project.write("shop.py", SHOP)
    done = project.cli("probe", target, "--", "touch", "ran")
    assert (done.code, said in done.err, (project.root / "ran").exists()) == (2, True, False), done


def test_what_only_the_run_can_show_is_an_error_after_it(project, last_probe):
    project.write("shop.py", SHOP)
    project.write("unused.py", "def idle(): pass")
    targets = "shop:sqrt,shp:total,unused:idle,shop:total"
    program = (sys.executable, "-c", "import shop; shop.total(1)")
    done = project.cli("probe", targets, "--json", "--", *program)
    assert (done.code, done.data["code"]) == (2, "c_function")
    assert "Did you mean shop:total?" in done.data["remediation"]

    done = project.run(*program, PROBE=targets + ",total")
    probe = last_probe()
    assert done.code == 0
    assert (done.err.count("(unknown-target)"), done.err.count("(probe-incomplete)")) == (3, 1)
    assert list(probe["unresolved"]) == ["shop:sqrt", "shp:total", "total"]
    assert [each["calls"] for each in probe["methods"].values()] == [0, 1]


def test_blocks_import_nothing_and_raise_for_a_wrong_target(project):
    project.write("shop.py", SHOP)
    project.write(
        "program.py",
        """
        import json, sys, bulldogger

        for target in ("shop:totl", "shop:sqrt"):
            try:
                with bulldogger.probe(target):
                    print("shop" in sys.modules)
                    import shop
            except bulldogger.UserError as error:
                print(error.code)
        with bulldogger.probe("shop:total") as outer:
            with bulldogger.probe("shop:total") as inner:
                shop.total(1)
            shop.total(2)
        for probe in (outer, inner):
            print(json.loads(probe.path.read_bytes())["methods"]["shop:total"]["calls"])
        """,
    )
    done = project.python("program.py", ENABLE=0)
    assert done.text.split() == ["unknown_target", "False", "c_function", "2", "1"]


def test_disable_beats_the_api_and_the_command_does_not_observe_itself(project):
    block = "with b.probe('json:dumps') as p, b.record() as t: pass"
    program = f"import bulldogger as b\n{block}\nprint(p.path, t.path)"
    assert project.python("-c", program, DISABLE=1).text == "None None\n"
    assert project.cli("--version", RECORD=1, PROBE="json:dumps").err == ""
    assert (
        project.run(Path(sys.executable).with_name("bulldogger"), "--version", RECORD=1).err == ""
    )
    assert not project.output.exists()


def test_counts_agree_with_cprofile_beside_coverage(project, last_probe, events_of):
    project.write(
        "program.py",
        """
        import contextlib, cProfile, difflib, json, pstats, threading

        def work():
            return list(difflib.ndiff(["one two", "three"] * 4, ["one too", "tree"] * 3))

        def descend(n): descend(n + 1)
        with contextlib.suppress(RecursionError): descend(0)
        with cProfile.Profile() as profile:
            work()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        if not thread:
            print("never")
        stats = pstats.Stats(profile).stats.items()
        print(json.dumps({name: 2 * row[1] for (_, _, name), row in stats}))
        """,
    )
    names = ("find_longest_match", "set_seq2", "quick_ratio")
    targets = ",".join(f"difflib:SequenceMatcher.{name}" for name in names)
    coverage = ("-m", "coverage", "run", "--branch", "program.py")
    done = project.python(*coverage, PROBE=targets, RECORD=1, RECORD_INCLUDE="difflib,descend")
    expected = [json.loads(done.out)[name] for name in names]
    assert [each["calls"] for each in last_probe()["methods"].values()] == expected
    events = events_of(project.output / "latest/trace-001.jsonl")
    called = [event["method"] for event in events if event["event"] == "call"]
    assert [called.count(f"SequenceMatcher.{name}") for name in names] == expected
    report = project.python("-m", "coverage", "report", "-m", "program.py", ENABLE=0).out
    assert report.splitlines()[2].split()[-1] == "14", report
