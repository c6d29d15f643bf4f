import json
import shutil
import sys

import pytest

from evidence_files import assert_no_fault, written_text
from sandbox import CASES

SHOP = """
    import json

    class Invoice:
        def amount(self): return _round(2.5)

    def _round(x): return json.loads("2")
    def total(): return Invoice().amount()
"""


def test_events_name_their_test_and_ids_count_within_it(project, events_of):
    project.write("shop.py", SHOP)
    project.write(
        "test_shop.py",
        """
        import threading, unittest, shop
        shop.total()

        class Shop(unittest.TestCase):
            def test_twice(self): shop.total(), shop.total()
            def test_with_thread(self):
                thread = threading.Thread(target=shop.total)
                thread.start()
                thread.join()
        """,
    )
    for runner, prefix in (("pytest", "test_shop.py::Shop::"), ("unittest", "test_shop.Shop.")):
        done = project.cli("record", "--json", "--", sys.executable, "-m", runner)
        events = events_of(project.root / done.data["path"])
        calls = [each for each in events if each["event"] == "call" and each["method"] == "total"]
        assert [(call["test"], call["id"], call["depth"]) for call in calls] == [
            (None, "shop.py:total#1", 1),
            (f"{prefix}test_twice", "shop.py:total#1", 2),
            (f"{prefix}test_twice", "shop.py:total#2", 2),
            (f"{prefix}test_with_thread", "shop.py:total#1", 1),
        ]


def test_patterns_and_the_depth_limit(project):
    project.write("src/shop/billing.py", SHOP)
    cases = [
        ({}, "1total 2Invoice.amount 3_round"),
        ({"max_depth": 2}, "1total 2Invoice.amount"),
        ({"exclude": "shop.billing:Invoice"}, "1total 2_round"),
        ({"exclude": ["*:_*", "total"]}, "1Invoice.amount"),
        ({"exclude": "shop"}, ""),
        ({"include": ["src/**/billing.py:total", "json:loads"]}, "1total 2loads"),
        ({"include": "*.py"}, "1total 2Invoice.amount 3_round"),
        ({"include": ".\\src\\shop\\", "exclude": "amount"}, "1total 2_round"),
    ]
    project.write(
        "program.py",
        f"""
        import json, bulldogger
        from shop import billing

        for options in {[options for options, _ in cases]!r}:
            with bulldogger.record(**options) as trace:
                billing.total()
            events = [json.loads(line) for line in trace.path.read_bytes().splitlines()]
            print(*("{{depth}}{{method}}".format(**each) for each in events if "args" in each))
        """,
    )
    done = project.python("program.py", ENABLE=0, env={"PYTHONPATH": "src"})
    assert done.text.splitlines() == [expected for _, expected in cases]
    assert b'"calls_omitted":1' in (project.output / "latest/trace-002.jsonl").read_bytes()


def test_a_bad_option_is_refused_and_an_empty_trace_is_named(project):
    refused = project.cli("record", "--depth", "0", "--", sys.executable, "-c", "")
    assert (refused.code, "--depth is not valid" in refused.err) == (2, True)
    empty = project.cli("record", "--", sys.executable, "-c", "raise SystemExit(3)")
    assert (empty.code, "no call was recorded" in empty.err) == (3, True)


def test_show_names_the_files_of_the_last_run_and_a_missing_one(project):
    project.write("program.py", "def step(): pass\nstep()")
    project.python("program.py", RECORD=1, PROBE="program:step")
    files = [str(project.runs()[0] / name) for name in ("probe-001.json", "trace-001.jsonl")]
    assert project.cli("show", "--json").data["call_files"] == files
    assert f"next: bulldogger show '{files[1]}'" in project.cli("show").out
    assert "cannot be read" in project.cli("show", "gone/trace-001.jsonl").err


def test_threads_share_one_order_up_to_the_size_limit(project, events_of):
    project.write(
        "program.py",
        """
        import sys, threading
        sys.setswitchinterval(1e-5)
        def step(n): return n
        def login(password): pass
        def work():
            for n in range(5000):
                step(n)
                if n % 100 == 0: login(f"S3CRET-{n}-{threading.get_ident()}")
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
    )
    done = project.cli("record", "--max-mb", "2", "--", sys.executable, "program.py")
    path = project.output / "latest/trace-001.jsonl"
    events = events_of(path)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[-1]["event"], done.code) == ("truncated", 0)
    assert 1_990_000 < path.stat().st_size <= 2_000_000
    assert "stopped at its size limit" in done.err
    assert_no_fault(done)


def test_a_crash_loses_no_event(project, events_of):
    project.write(
        "program.py",
        """
        import os
        def step(n): return n
        def die(): os.kill(os.getpid(), 9)
        for n in range(1000): step(n)
        die()
        """,
    )
    project.python("program.py", RECORD=1)
    path = project.runs()[0] / "trace-001.jsonl"
    assert [(each["seq"], each["method"]) for each in events_of(path)][-1] == (2001, "die")
    shown = project.cli("show", path)
    assert "was not closed" in shown.err
    assert shown.out.splitlines()[:7] == [
        *("1,001 calls, 0 raised", "outside any test"),
        *("  step(n=0) -> 0", "  step(n=1) -> 1", "  step(n=2) -> 2"),
        *("  die() (did not finish)", "  … 997 more calls of step"),
    ]


SECRETS = """
    import os, pytest

    API_KEY = "S3CRET-constant"

    def echo(text): return text
    def login(user, password): raise ValueError(f"{user} gave {password}")
    def get_password(): return "S3CRET-result"
    def put(key, value): pass
    def set_password(text): pass
    def verify_password(user, plain): pass
    class Account:
        def unlock(self, code): self.api_key = code

    def test_named_only_later():
        echo(["S3CRET-late"]), echo("." * 180 + "S3CRET-late")
        with pytest.raises(ValueError):
            login("ann", "S3CRET-late")

    def test_named_elsewhere(monkeypatch):
        secret = "S3CRET-local"
        echo(secret), echo(API_KEY), echo(get_password()), echo("db://ann:S3CRET-url@host")
        put("api_key", "S3CRET-pair"), Account().unlock("S3CRET-stored")
        set_password("S3CRET-set"), verify_password("annabel", "S3CRET-verified")
        monkeypatch.setenv("DB_PASSWORD", "S3CRET-variable")
        echo(os.environ["DB_PASSWORD"])

    @pytest.mark.parametrize("password", ["S3CRET-parameter"])
    def test_parameter(password): pass

    def test_in_outline():
        for n in range(1100):
            echo([n])
        echo({"user": "ann", "password": "S3CRET-outline"}), echo("S3CRET-outline")
"""


@pytest.mark.parametrize("switch", ["RECORD", "PROBE"])
def test_no_secret_is_written(project, switch):
    project.write("test_secrets.py", SECRETS)
    names = ("echo", "login", "get_password", "put", "set_password", "verify_password")
    names += ("Account.unlock",)
    on = {"RECORD": 1, "PROBE": ",".join(f"test_secrets:{name}" for name in names)}
    done = project.pytest(**{switch: on[switch]})
    assert "4 passed" in done.out
    assert_no_fault(done)
    written = written_text(project)
    assert "S3CRET" not in written
    assert "db://ann:[REDACTED]@host" in written and "'annabel'" in written


def test_a_crash_leaves_no_secret_that_was_named_after_it_was_written(project, events_of):
    project.write("settings.py", "class Mail: API_KEY = 'S3CRET-constant'")
    project.write(
        "program.py",
        """
        import os, settings

        def echo(text): return text
        def login(user, password): os.kill(os.getpid(), 9)

        echo(getattr(settings.Mail, "API" + "_key".upper())), echo("S3CRET-late")
        for n in range(9000): echo(n)
        login("S3CRET-late", "S3CRET-late")
        """,
    )
    project.python("program.py", RECORD=1)
    path = project.runs()[0] / "trace-001.jsonl"
    assert b"S3CRET" not in path.read_bytes()
    assert [event["seq"] for event in events_of(path)] == list(range(1, 18006))
    assert "was not closed" in project.cli("show", path).err


def test_a_crash_leaves_no_secret_in_the_id_of_the_running_test(project):
    project.write(
        "test_crash.py",
        """
        import os, pytest

        def login(password): pass
        def die(): os.kill(os.getpid(), 9)

        @pytest.mark.parametrize("typed", ["S3CRET-typed"])
        def test_login(typed): login(typed), die()
        """,
    )
    project.pytest(RECORD=1)
    trace = (project.runs()[0] / "trace-001.jsonl").read_text("utf-8")
    assert "S3CRET" not in trace and trace.count("test_login[[REDACTED]]") == 4


def test_a_secret_that_is_read_from_deep_in_a_value_is_hidden(project):
    project.write(
        "program.py",
        """
        from types import SimpleNamespace as Box

        def echo(text): return text
        def filler(items): pass
        def by_attribute(config): echo(config.db.login.password)
        def by_key(config): echo(config["db"].get("login")["api_key"])

        for n in range(1100): filler([n])
        for text in (None, "S3CRET-attribute"):
            by_attribute(Box(db=Box(login=Box(password=text))))
        for text in (None, "S3CRET-key"):
            by_key({"db": {"login": {"api_key": text}}})
        """,
    )
    for switch in ({"RECORD": 1}, {"PROBE": "program:echo"}):
        assert_no_fault(project.python("program.py", **switch))
    assert len(project.runs()) == 2
    assert "S3CRET" not in written_text(project)


def test_hostile_values_run_none_of_their_code(project, events_of):
    shutil.copy(CASES / "failures/hostile_values.py", project.root)
    project.write(
        "program.py",
        """
        import bulldogger, hostile_values as cases

        class Meta(type):
            def __hash__(cls): print("ran")
            def __eq__(cls, other): print("ran")
        class Odd(metaclass=Meta): pass

        def take(value): return value
        kinds = (cases.ReprRaises, cases.ReprSleeps, cases.LazyProxy, cases.LoadingDict, Odd)
        values = [kind.__new__(kind) for kind in kinds] + [10**5000, "\\\\ud800", float("nan")]
        values += [list(values), {"all": list(values)}]
        with bulldogger.probe("__main__:take"), bulldogger.record():
            for value in values * 100:
                take(value)
        """,
    )
    alone = project.python("-c", "import hostile_values", ENABLE=0)
    assert project.python("program.py", ENABLE=0).text == alone.text
    assert len(events_of(project.output / "latest/trace-001.jsonl")) == 2000
    probe = json.loads((project.output / "latest/probe-001.json").read_bytes())
    assert probe["methods"]["__main__:take"]["returns"]["classes"]["Odd"] == 100


def test_the_function_that_opens_a_block_is_not_in_its_trace(project, events_of):
    project.write(
        "test_block.py",
        """
        import pytest, bulldogger

        def fail(): raise KeyError

        def test_block():
            with bulldogger.record():
                for function in (fail, {}.popitem):
                    with pytest.raises(KeyError):
                        function()
        """,
    )
    done = project.pytest(ENABLE=0)
    assert (done.code, done.err) == (0, "")
    events = events_of(project.output / "latest/trace-001.jsonl")
    assert [(each["method"], each["depth"], each["test"]) for each in events] == [
        ("fail", 1, "test_block.py::test_block")
    ] * 3
