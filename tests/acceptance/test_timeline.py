"""The events of the standard library, and the environment, under both runners."""

import sys

import pytest

from evidence_files import documents, events, failures_of, only, values, written_text
from sandbox import Sandbox

needs_monitoring = pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 has no cheap hook")

SHOP = """
import logging, os, sqlite3, subprocess, sys, warnings
PAGE = os.environ.get("PAGE_SIZE")
log = logging.getLogger("shop")
def make(label): return "".join(["LE", "AK", label, "7x"])
def rate(currency):
    rates = {"USD": 1}
    return rates[currency]
def quietly():
    try: rate("EUR")
    except KeyError: return None
def loudly():
    try: rate("CHF")
    except KeyError: log.exception("no rate")
def database():
    db = sqlite3.connect(":memory:")
    db.execute("create table users (id integer primary key, name, password)")
    return db
def child(*words, **options):
    return subprocess.run([sys.executable, "-c", *words], **options)
def log_in():
    password = make("local")
    log.warning("ann tried %s", password)
    print("with", password)
    warnings.warn(f"{password} is weak")
    child("import sys; sys.exit(sys.argv[1])", password, capture_output=True)
    try: raise ValueError(f"refused {password}")
    except ValueError: log.exception("failed")
SMTP_PASSWORD = make("constant")
class Service:
    def __init__(self): self.api_key = make("field")
    def connect(self, config): log.error("%s %s %s", self.api_key, config["secret"], SMTP_PASSWORD)
"""
SUITE = """
import asyncio, logging, multiprocessing, os, sqlite3, sys, unittest, warnings
import shop
from shop import make
class Loud:
    def __str__(self): open("ran", "w").close(); return "loud"
    __repr__ = __str__
class T(unittest.TestCase):
    def test_a_green(self):
        shop.log.error("of another test")
        os.environ.get("OF_ANOTHER_TEST")
    def test_b_order(self):
        print("one", 2)
        shop.log.warning("three %d", 4)
        warnings.warn("five", ResourceWarning)
        sys.stderr.write("six\\n")
        shop.child("import sys; sys.exit('seven')", capture_output=True)
        self.fail()
    def test_swallowed(self):
        for _ in range(5): shop.quietly()
        self.fail()
    def test_logged(self):
        shop.loudly()
        self.fail()
    def test_not_swallowed(self):
        try: shop.rate("EUR")
        except KeyError as error: raise ValueError from error
    def test_unformatted(self):
        quiet = logging.getLogger("quiet")
        quiet.propagate = False
        quiet.addHandler(logging.NullHandler())
        quiet.handle(logging.makeLogRecord({"msg": "%s of %d", "args": (Loud(), 3), "levelno": 0}))
        self.fail()
    def test_sql(self):
        db = shop.database()
        for number in range(100): db.execute("insert into users (id) values (?)", (number,))
        db.cursor().execute("update users set name = :to where id < :id", {"to": "x", "id": 2})
        db.executemany("delete from users where id = ?", ((each,) for each in range(7)))
        with self.assertRaises(sqlite3.Error): db.execute("select age from users")
        db.close()
        self.fail()
    def test_flood(self):
        shop.log.error("the cause")
        shop.log.setLevel("INFO")
        for number in range(500): shop.log.info("line %d", number)
        self.fail()
    def test_other_children(self):
        async def run():
            await (await asyncio.create_subprocess_exec(sys.executable, "-c", "exit(4)")).wait()
        asyncio.run(run())
        child = multiprocessing.get_context("spawn").Process(target=os._exit, args=(5,))
        child.start(); child.join()
        self.fail()
    def test_variables(self):
        os.environ["ZONE"], os.getenv("UNSET"), os.environ.get("DB_PASSWORD")
        dict(os.environ), os.environ.copy(), {**os.environ}, list(os.environ.items())
        self.fail()
    def test_secrets(self):
        shop.log_in()
        shop.Service().connect({"secret": make("item")})
        db = shop.database()
        db.execute("insert into users values (1, 'ann', ?)", (make("position"),))
        db.execute(f"insert into users values (2, 'bob', '{make('literal')}')")
        db.execute("update users set password = upper(:new)", {"new": make("function")})
        db.executemany("update users set password = ? where id = ?", [(make("many"), 1)])
        db.close()
        print({"api_key": make("printed")})
        shop.log.error("url %s", f"https://ann:{make('url')}@example.invalid/")
        shop.child("pass", "--password", make("option"))
        self.fail()
"""


@pytest.fixture(scope="module", params=["pytest", "unittest"])
def ran(request, tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("timeline").resolve() / "my projéct")
    project.write("shop.py", SHOP)
    project.write("test_it.py", SUITE)
    env = {"PAGE_SIZE": "50", "ZONE": "north", "DB_PASSWORD": "LEAKvariable7x", "TZ": "Asia/Tokyo"}
    env |= {"PYTHONHASHSEED": "7", "PYTHONWARNINGS": "default"}
    return project, failures_of(project, getattr(project, request.param)(env=env))


def test_events_come_in_order_each_with_its_line(ran):
    timeline = ran[1]["test_b_order"]["timeline"]
    assert timeline[:4] == [
        {"kind": "output", "stream": "stdout", "text": "one 2", "path": "test_it.py", "line": 12},
        {"kind": "log", "level": "WARNING", "logger": "shop", "message": "three 4"}
        | {"path": "test_it.py", "line": 13},
        {"kind": "warning", "class": "ResourceWarning", "message": "five"}
        | {"path": "test_it.py", "line": 14},
        {"kind": "output", "stream": "stderr", "text": "six", "path": "test_it.py", "line": 15},
    ]
    (child,) = timeline[4:]
    assert (child["status"], child["stderr"].strip(), child["path"]) == (1, "seven", "shop.py")


@needs_monitoring
def test_a_swallowed_exception_counts_once_for_each_raise(ran):
    (event,) = ran[1]["test_swallowed"]["timeline"]
    assert event == {"kind": "exception", "class": "KeyError", "message": "'EUR'", "count": 5} | {
        "source": "return rates[currency]",
        "path": "shop.py",
        "line": 7,
    }


def test_a_logged_exception_has_its_frames_and_locals(ran):
    (event,) = events(ran[1]["test_logged"], "exception")
    assert [frame["label"] for frame in event["frames"]] == ["rate", "loudly"]
    assert values(event) == {"currency": "'CHF'", "rates": "{'USD': 1}"}
    assert "count" not in event


def test_the_failure_and_its_causes_were_not_swallowed(ran):
    document = ran[1]["test_not_swallowed"]
    assert document["timeline"] == [] and "timeline_omitted" not in document


def test_a_message_that_no_handler_made_is_made_without_the_project_s_code(ran):
    project, found = ran
    assert events(found["test_unformatted"], "log")[0]["message"] == "<Loud> of 3"
    assert not (project.root / "ran").exists()


def test_queries_have_parameters_rows_and_errors_and_repeats_fold(ran):
    _, insert, update, delete, select = events(ran[1]["test_sql"], "sql")
    assert (insert["count"], insert["rows"], insert["parameters_omitted"]) == (100, 1, 96)
    assert insert["parameters"] == ["(id=0)", "(id=1)", "(id=2)", "(id=99)"]
    assert (update["parameters"], update["rows"]) == (["(name='x', id=2)"], 2)
    assert delete["rows"] == 7 and "parameters" not in delete
    assert select["error"] == {"class": "OperationalError", "message": "no such column: age"}


def test_a_flood_of_lines_leaves_the_error_and_is_counted(ran):
    document = ran[1]["test_flood"]
    messages = [each["message"] for each in events(document, "log")]
    assert (messages[0], messages[-1]) == ("the cause", "line 499")
    assert len(messages) + document["timeline_omitted"] == 501 and len(messages) < 40


def test_children_of_asyncio_and_multiprocessing(ran):
    assert [each["status"] for each in events(ran[1]["test_other_children"], "process")] == [4, 5]


def test_the_environment_has_only_what_the_project_read(ran):
    project, found = ran
    environment = found["test_variables"]["environment"]
    read = {"DB_PASSWORD": "[REDACTED]", "PAGE_SIZE": "50", "UNSET": None, "ZONE": "north"}
    assert environment["variables"] == read
    assert (environment["timezone"], environment["seeds"]) == ("Asia/Tokyo", {"hash": 7})
    assert environment["python"] == sys.version.split()[0]
    packages = (project.output / "latest" / "packages.txt").read_text().splitlines()
    assert f"pytest=={pytest.__version__}" in packages
    assert found["test_b_order"]["test"]["position"] == 2


def test_no_kind_of_event_writes_a_password(ran):
    project, found = ran
    kinds = {each["kind"] for each in found["test_secrets"]["timeline"]}
    assert kinds == {"log", "output", "warning", "exception", "sql", "process"}
    assert "LEAK" not in written_text(project)
    assert "values (2, 'bob', '[REDACTED]')" in written_text(project)


def test_each_worker_counts_its_own_tests(project):
    tests = "".join(f"def test_{number}(): assert False\n" for number in range(6))
    project.write("test_it.py", tests)
    project.pytest("-p", "xdist", "-n", "2")
    turns = {}
    for document in documents(project):
        turns.setdefault(document["test"]["worker"], []).append(document["test"]["position"])
    assert set(turns) == {"gw0", "gw1"}
    assert all(sorted(each) == list(range(1, len(each) + 1)) for each in turns.values())


@pytest.mark.parametrize("options", [("pytest",), ("unittest", "-b")], ids=" ".join)
def test_output_that_only_the_runner_saw(project, options):
    write = "os.write(1, b'past us\\n')" if options[0] == "pytest" else "print('past us')"
    project.write(
        "test_it.py",
        f"import os, unittest\nclass T(unittest.TestCase):\n  def test_it(self): {write}; 1 / 0"
        if options[0] == "unittest"
        else f"import os\ndef test_it(): print('heard'); {write}; 1 / 0",
    )
    getattr(project, options[0])(*options[1:])
    assert [each["text"] for each in only(project)["timeline"] if each["text"] != "heard"] == [
        "past us"
    ]


def test_a_library_with_other_hooks_leaves_a_marked_gap(project):
    project.write("httpx/__init__.py", "from httpx._client import get")
    project.write("httpx/_client.py", "def get(): return 200")
    project.write("requests/__init__.py", "")
    project.write("requests/sessions.py", "class Session:\n    def send(self): return 201")
    project.write(
        "test_it.py",
        """
        import httpx, requests.sessions
        def test_green(): assert (httpx.get(), requests.sessions.Session().send()) == (200, 201)
        def test_red(): print("still heard"); assert False
        """,
    )
    assert "1 failed, 1 passed" in project.pytest().out
    document = only(project)
    assert {"httpx", "requests"} <= set(document["timeline_gaps"])
    assert events(document, "output")[0]["text"] == "still heard"
    assert "The timeline lacks: httpx; requests" in project.cli("show", "1").out


UNNOTICED = """
import gc, logging, os, sqlite3, sys, traceback, tracemalloc, unittest, warnings, weakref
from unittest import mock
logging.basicConfig(handlers=[logging.NullHandler()], level="INFO")
class Thing(Exception):
    def __conform__(self, protocol): return 1
class T(unittest.TestCase):
    def test_sqlite_is_as_it_was(self):
        db, traced = sqlite3.connect(":memory:"), []
        db.set_trace_callback(traced.append)
        self.assertIs(type(db.execute("select 1")), sqlite3.Cursor)
        self.assertEqual((type(db), traced), (sqlite3.Connection, ["select 1"]))
        try: db.execute("nonsense")
        except sqlite3.Error as error:
            self.assertEqual(len(traceback.extract_tb(error.__traceback__)), 1)
        db.close()
    def test_mocks_work_as_they_did(self):
        db = mock.create_autospec(sqlite3.Connection, instance=True)
        db.execute("select ?", (1,))
        db.execute.assert_called_once_with("select ?", (1,))
        with mock.patch.object(sys.stdout, "write") as write: print("x", end="")
        write.assert_any_call("x")
        with mock.patch.dict(os.environ, ZONE="n"): self.assertEqual(os.getenv("ZONE"), "n")
        self.assertRaises(TypeError, os.getenv, 1)
    def test_logging_has_no_handler_of_ours(self):
        self.assertEqual(len(logging.root.handlers), 1)
        with self.assertLogs() as caught: logging.error("x")
        self.assertEqual(caught.records[0].funcName, "test_logging_has_no_handler_of_ours")
    def test_no_object_is_kept(self):
        def use():
            thing, db = Thing(), sqlite3.connect(":memory:")
            db.execute("select ?", (thing,))
            db.close()
            try: raise ValueError(thing)
            except ValueError: logging.exception("%s", thing)
            return weakref.ref(thing)
        gc.disable()
        self.addCleanup(gc.enable)
        self.assertIsNone(use()())
    def test_memory_is_bounded(self):
        db = sqlite3.connect(":memory:")
        def work(numbers, padding):
            for number in numbers:
                db.execute(f"select length(?), {number}", (padding + "x",))
                logging.info("%s %d", padding + "x", number)
                try: raise ValueError(padding + str(number))
                except ValueError: pass
            return tracemalloc.get_traced_memory()[0]
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        few = work(range(500), "")
        self.assertLess(work(range(5000), "") - few, 50_000)
        self.assertLess(work(range(5), "x" * 5_000_000) - few, 5_500_000)
        db.close()
"""


def test_a_test_cannot_tell_and_memory_is_bounded(project):
    project.write("test_it.py", UNNOTICED)
    for finished in (project.unittest(ENABLE=0), project.unittest(), project.unittest(IMPACT=1)):
        assert finished.code == 0 and "Ran 5 tests" in finished.err, finished.err


def test_a_variable_read_through_a_settings_library_is_the_project_s(project):
    library = "lib/site-packages"
    project.write(f"{library}/decouple.py", "import os\ndef config(name): return os.getenv(name)")
    project.write(f"{library}/other.py", "import os\ndef config(name): return os.getenv(name)")
    test = "def test_it(): decouple.config('MODE'); other.config('ITS_OWN'); assert False"
    project.write("test_it.py", f"import decouple, other\n{test}")
    project.pytest("test_it.py", env={"PYTHONPATH": str(project.root / library), "MODE": "fast"})
    assert only(project)["environment"]["variables"] == {"MODE": "fast"}


def test_a_warning_from_sqlite_names_the_line_that_made_the_query(project):
    source = """
        import sqlite3, traceback, unittest, warnings
        class T(unittest.TestCase):
            def test_it(self):
                db = sqlite3.connect(":memory:")
                for statement in ("select :a", "select :a from missing"):
                    with warnings.catch_warnings(record=True, action="always") as seen:
                        try: db.execute(statement, (1,))
                        except sqlite3.Error as e: print(traceback.format_tb(e.__traceback__))
                    print([(each.filename, each.lineno) for each in seen])
                db.close()
    """
    project.write("test_it.py", source)
    plain, observed = project.unittest(ENABLE=0), project.unittest()
    assert observed.code == 0 and observed.out == plain.out != ""


def test_a_test_cannot_tell_that_its_calls_are_followed(project):
    source = """
        import logging, pickle, sqlite3, sys, unittest
        from unittest import mock
        class T(unittest.TestCase):
            def test_a_cursor_of_its_own(self):
                class Cursor(sqlite3.Cursor):
                    rowcount = property(lambda self: len(self.fetchall()))
                assert sqlite3.connect(":memory:").cursor(Cursor).execute("select 1").fetchall()
            def test_autospec(self):
                class Connection(sqlite3.Connection): pass
                with mock.patch.object(Connection, "execute", autospec=True) as execute:
                    Connection(":memory:").execute("select 1")
                execute.assert_called_once_with("select 1")
                assert pickle.loads(pickle.dumps(sqlite3.Cursor.execute)) is sqlite3.Cursor.execute
            def test_a_handler_that_counts_frames(self):
                class Handler(logging.Handler):
                    def emit(_, record):
                        frame = sys._getframe(1)
                        while frame.f_code.co_filename == logging.__file__: frame = frame.f_back
                        assert frame.f_code.co_name.startswith("test_")
                (log := logging.Logger("own")).addHandler(Handler())
                log.error("once")
            def test_write(self):
                write = sys.stdout.write
                assert (write.__name__, write.__self__) == ("write", sys.stdout)
    """
    project.write("test_it.py", source)
    assert (project.unittest(ENABLE=0).code, project.unittest().code) == (0, 0)


def test_only_the_same_thing_folds_and_it_stands_where_it_last_happened(project):
    source = """
        import contextlib, logging, sqlite3, unittest
        def serve(n):
            try: raise ValueError
            except ValueError: logging.exception("failed")
        class T(unittest.TestCase):
            def test_it(self):
                db = sqlite3.connect(":memory:")
                db.execute("create table t (a unique, b not null)")
                for row in [(1, 1), (1, 1), (2, None)]:
                    db.execute("select * from t")
                    with contextlib.suppress(sqlite3.Error):
                        db.execute("insert into t (a, b) values (?, ?)", row)
                serve(1), serve(2), self.fail()
    """
    project.write("test_it.py", source)
    project.unittest()
    timeline = only(project)["timeline"]
    queries = [each for each in timeline if each["kind"] == "sql"]
    told = [each.get("error", {}).get("message", "")[:6] for each in queries]
    assert told == ["", "", "UNIQUE", "", "NOT NU"]
    assert [values(each)["n"] for each in timeline if "frames" in each] == ["1", "2"]


def test_a_labelled_argument_and_a_line_in_two_parts_lose_their_secrets(project):
    source = """
        import logging, unittest
        def make(label): return "".join(["LE", "AK", label, "7x"])
        class T(unittest.TestCase):
            def test_it(self):
                print("password=", end="")
                logging.warning("%d%% sure: password %s", 9, make("log"))
                print(make("line"))
                self.fail()
    """
    project.write("test_it.py", source)
    project.unittest()
    assert len(only(project)["timeline"]) == 2 and "LEAK" not in written_text(project)


@needs_monitoring
def test_an_exception_that_the_test_expected_is_marked(project):
    source = """
        import pytest
        def quietly():
            try: {}[0]
            except KeyError: pass
        def loudly(): raise ValueError
        def test_it():
            quietly()
            with pytest.raises(ValueError): loudly()
            assert 0
    """
    project.write("test_it.py", source)
    project.pytest()
    assert [each.get("expected") for each in only(project)["timeline"]] == [None, True]


@needs_monitoring
def test_a_line_that_raises_all_the_time_is_only_counted(project):
    source = """
        import unittest
        def look_up(key):
            try: return {}[key]
            except KeyError: return None
        class T(unittest.TestCase):
            def test_a(self): [look_up(0) for _ in range(2000)]
            def test_b(self): [look_up(1) for _ in range(50)], self.fail()
    """
    project.write("test_it.py", source)
    project.unittest()
    document = only(project)
    assert (document["timeline"][0]["count"], document["timeline_omitted"]) == (3, 47)
