import re

import pytest

from evidence_files import (
    assert_no_fault,
    assert_reproduces,
    by_name,
    documents,
    only,
    printed_paths,
    values,
    written_paths,
)

KINDS = """
import asyncio, dataclasses, unittest

@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    code: int

SHARED = ValueError("shared")

def parse(text):
    digits = text.strip()
    return int(digits)

class Body(unittest.TestCase):
    def setUp(self):
        self.state = "live"
    def tearDown(self):
        self.state = "torn"
    def test_failure(self):
        total = 3
        self.assertEqual({"total": total}, {"total": 4})
    def test_error(self):
        parse(" x ")
    def test_subtests(self):
        for n in range(3):
            with self.subTest("odd", n=n):
                self.assertEqual(n % 2, 0)
    def test_cleanup(self):
        self.addCleanup(parse, "late")
    def test_wrong_exception(self):
        with self.assertRaises(KeyError):
            parse(" y ")
    def test_wrong_message(self):
        with self.assertRaisesRegex(ValueError, "other"):
            parse(" z ")
    def test_frozen(self):
        raise Frozen(3)
    def test_shared_1(self):
        raise SHARED
    def test_shared_2(self):
        raise SHARED
    @unittest.expectedFailure
    def test_unexpected_success(self):
        pass
    @unittest.expectedFailure
    def test_expected_failure(self):
        self.fail()
    def test_skip(self):
        self.skipTest("not today")
    def test_pass(self):
        with self.assertRaises(ValueError):
            parse("q")

class SetUp(unittest.TestCase):
    def setUp(self):
        parse("early")
    def test_set_up(self):
        pass

class TearDown(unittest.TestCase):
    def tearDown(self):
        parse("after")
    def test_tear_down(self):
        pass

class Fixture(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        parse("class")
    def test_never(self):
        pass

class Async(unittest.IsolatedAsyncioTestCase):
    async def test_async(self):
        waited = await asyncio.sleep(0, "yes")
        self.fail()

def tearDownModule():
    parse("module")
"""


@pytest.fixture(scope="module")
def kinds(module_project):
    module_project.write("test_kinds.py", KINDS)
    module_project.write("test_import.py", "limit = 3\nimport missing_module\n")
    module_project.write("test_syntax.py", "x = 1\ndef broken(:\n")
    plain = module_project.python("-W", "error", "-m", "unittest", ENABLE=0)
    finished = module_project.python("-W", "error", "-m", "unittest")
    assert printed_paths(finished) == written_paths(module_project)
    return plain, finished, by_name(documents(module_project))


def test_the_output_gains_our_lines_and_nothing_else(kinds):
    plain, finished, _ = kinds

    def bare(text):
        text = re.sub(r"\n?bulldogger (evidence|rerun): .*| in \d+\.\d+s", "", text)
        return re.sub(r"\s+", "", text)

    assert finished.code == plain.code == 1
    assert bare(finished.text) == bare(plain.text)


def test_each_kind_of_failure_has_its_file_and_phase(kinds):
    assert {name: each["test"]["phase"] for name, each in kinds[2].items()} == {
        **dict.fromkeys(["test_failure", "test_error", "test_subtests", "test_async"], "call"),
        **dict.fromkeys(["test_wrong_exception", "test_wrong_message", "test_frozen"], "call"),
        **dict.fromkeys(["test_shared_1", "test_shared_2", "test_unexpected_success"], "call"),
        **dict.fromkeys(["test_set_up", "setUpClass (test_kinds.Fixture)"], "setup"),
        **dict.fromkeys(["test_cleanup", "test_tear_down"], "teardown"),
        "tearDownModule (test_kinds)": "teardown",
        **dict.fromkeys(["test_import", "test_syntax"], "collect"),
    }


def test_frames_hold_the_live_values(kinds):
    found = kinds[2]
    (frame,) = found["test_failure"]["frames"]
    assert frame == {
        "index": 0,
        "path": "test_kinds.py",
        "line": 20,
        "label": "Body.test_failure",
        "source": 'self.assertEqual({"total": total}, {"total": 4})',
        "app": True,
        "self": "Body(state='live')",
        "locals": {"total": {"value": "3"}},
        "locals_at": "raise",
    }
    difference = {"where": "['total']", "left": {"value": "3"}, "right": {"value": "4"}}
    assert found["test_failure"]["comparison"]["first_difference"] == difference
    assert [each["label"] for each in found["test_error"]["frames"]] == ["parse", "Body.test_error"]
    assert values(found["test_async"]) == {"waited": "'yes'"}
    assert found["test_subtests"]["test"]["subtest"] == "[odd] (n=1)"
    assert found["test_subtests"]["frames"][0]["locals_at"] == "raise"


def test_frames_that_assert_raises_clears_are_kept(kinds):
    found = kinds[2]
    assert values(found["test_wrong_exception"])["digits"] == "'y'"
    assert values(found["test_wrong_message"]["causes"][0])["digits"] == "'z'"


def test_import_errors_show_the_live_exception(kinds):
    found = kinds[2]
    assert found["test_import"]["exception"]["class"] == "ModuleNotFoundError"
    assert values(found["test_import"]) == {"limit": "3"}
    assert found["test_syntax"]["exception"]["backtrace"] == ["test_syntax.py:2 in <module>"]


def test_an_unexpected_success_has_no_frames(kinds):
    document = kinds[2]["test_unexpected_success"]
    assert (document["capture_mode"], document["frames_unavailable_reason"]) == (
        "missed",
        "not_captured",
    )


FAILING = """
import unittest
class T(unittest.TestCase):
    def test_a(self):
        self.fail()
    def test_a_too(self):
        self.fail()
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError
    def test_b(self):
        pass
if __name__ == "__main__":
    unittest.main()
"""


@pytest.mark.parametrize(
    "args, cwd",
    [
        (["-m", "unittest", "checks.check_it"], "."),
        (["-m", "unittest", "discover", "-s", "checks", "-p", "check*.py"], "."),
        (["-m", "unittest", "-b", "check_it"], "checks"),
        (["checks/check_it.py"], "."),
    ],
)
def test_the_rerun_command_runs_just_that_test(project, args, cwd):
    project.write("checks/check_it.py", FAILING)
    project.python(*args, cwd=cwd)
    fixture, first, _ = documents(project)
    assert first["cwd"] == cwd
    assert_reproduces(project, first)
    assert_reproduces(project, fixture)


def test_a_result_that_is_no_test_result_is_adopted(project):
    project.write(
        "own_runner.py",
        """
        import unittest
        class Result:
            shouldStop = False
            def addFailure(self, test, err): print("told")
            def __getattr__(self, name):
                if name.startswith(("add", "start", "stop")): return lambda *args: None
                raise AttributeError(name)
        class T(unittest.TestCase):
            def test_a(self):
                n = 5
                self.fail()
        unittest.defaultTestLoader.loadTestsFromTestCase(T).run(Result())
        """,
    )
    finished = project.python("own_runner.py")
    assert finished.text == "told\n"
    assert values(only(project)) == {"n": "5"}


def test_a_result_driven_without_a_test_case(project):
    project.write(
        "drive.py",
        """
        import sys, unittest
        case = unittest.FunctionTestCase(print)
        try:
            divisor = 0
            1 / divisor
        except ZeroDivisionError:
            unittest.TestResult().addError(case, sys.exc_info())
        """,
    )
    assert_no_fault(project.python("drive.py"))
    assert values(only(project))["divisor"] == "0"


def test_a_threaded_runner_reports_every_test(project):
    project.write(
        "threaded.py",
        """
        import threading, unittest
        both_running = threading.Barrier(2)
        class T(unittest.TestCase):
            def test_a(self): both_running.wait(30); self.fail()
            def test_b(self): both_running.wait(30); self.fail()
        for name in ("test_a", "test_b"):
            threading.Thread(target=T(name).run, args=[unittest.TestResult()]).start()
        """,
    )
    assert_no_fault(project.python("threaded.py"))
    assert set(by_name(documents(project))) == {"test_a", "test_b"}
