import re
import sys
from pathlib import Path

import pytest

from evidence_files import (
    assert_reproduces,
    by_name,
    documents,
    only,
    printed_paths,
    rerun,
    values,
    written_paths,
    written_text,
)

KINDS = """
import unittest, pytest

@pytest.fixture
def rows():
    rows = ["live"]
    yield rows
    rows.clear()

@pytest.fixture
def broken():
    port = 5432
    raise ConnectionError

@pytest.fixture
def broken_after():
    yield
    raise OSError

def test_call(rows, request):
    assert rows == ["other"]

def test_setup(broken): pass
def test_teardown(broken_after): pass
def test_no_fixture(missing): pass

@pytest.mark.parametrize("n", [1, 2])
def test_param(n):
    assert n == 1

def test_second_clause():
    a = b = 1
    assert a == b and not a

def test_not_raised():
    with pytest.raises(KeyError):
        pass

@pytest.mark.xfail(strict=True)
def test_strict(): pass
@pytest.mark.xfail
def test_xfail(): assert False
def test_skip(): pytest.skip()

def test_subtests(subtests):
    for n in range(2):
        with subtests.test("odd", n=n):
            assert n % 2 == 0

class Case(unittest.TestCase):
    def setUp(self): self.rows = ["live"]
    def tearDown(self): self.rows.clear()
    def test_case(self):
        rows = self.rows
        self.assertEqual(rows, [])
    def test_case_subtest(self):
        with self.subTest(n=7):
            self.fail()
    @unittest.expectedFailure
    def test_case_expected(self): self.fail()
    @unittest.expectedFailure
    def test_case_unexpected(self): pass
"""


@pytest.fixture(scope="module")
def kinds(module_project):
    module_project.write("test_kinds.py", KINDS)
    module_project.write("test_import.py", "limit = 3\nimport missing_module\n")
    args = ("-W", "error", "--continue-on-collection-errors", "--junitxml=report.xml")
    plain = module_project.pytest(*args, ENABLE=0)
    finished = module_project.pytest(*args)
    assert printed_paths(finished) == written_paths(module_project)
    return plain, finished, by_name(documents(module_project))


def test_outcomes_are_unchanged(kinds):
    plain, finished, _ = kinds
    assert finished.code == plain.code == 1
    summaries = [
        re.sub(r" in [\d.]+s.*", "", each.out).split("short test summary")[1] for each in kinds[:2]
    ]
    assert summaries[0].replace("=", "") == summaries[1].replace("=", "")


def test_each_kind_of_failure_has_its_file_and_phase(kinds):
    assert {name: each["test"]["phase"] for name, each in kinds[2].items()} == {
        **dict.fromkeys(
            ["test_call", "test_param[2]", "test_second_clause", "test_strict"], "call"
        ),
        **dict.fromkeys(["test_not_raised", "test_subtests", "test_case"], "call"),
        **dict.fromkeys(["test_case_subtest", "test_case_unexpected"], "call"),
        **dict.fromkeys(["test_setup", "test_no_fixture"], "setup"),
        "test_teardown": "teardown",
        "py": "collect",
    }


def test_values_are_read_before_teardown(kinds):
    found = kinds[2]
    assert values(found["test_call"]) == {"rows": "['live']", "request": "<TopRequest>"}
    assert values(found["test_case"]) == {"rows": "['live']"}
    assert values(found["test_setup"]) == {"port": "5432"}
    assert values(found["py"]) == {"limit": "3"}
    assert [each["label"] for each in found["test_not_raised"]["frames"]] == ["test_not_raised"]


def test_the_compared_values(kinds):
    found = kinds[2]
    assert found["test_call"]["comparison"] == {
        "left": {"value": "['live']"},
        "right": {"value": "['other']"},
        "first_difference": {
            "where": "[0]",
            "left": {"value": "'live'"},
            "right": {"value": "'other'"},
        },
    }
    assert found["test_case"]["comparison"]["first_difference"]["right"] == {"absent": True}
    assert "comparison" not in found["test_second_clause"]


def test_subtests_and_unexpected_successes_are_named(kinds):
    found = kinds[2]
    assert found["test_subtests"]["test"]["subtest"] == "[odd] (n=1)"
    assert found["test_case_subtest"]["test"]["subtest"] == "(n=7)"
    for name in ("test_strict", "test_case_unexpected"):
        assert found[name]["exception"]["class"] == "UnexpectedSuccess"


def test_the_path_reaches_junit_xml(kinds, module_project):
    assert "bulldogger evidence: " in (module_project.root / "report.xml").read_text("utf-8")


@pytest.mark.parametrize("option", ["--tb=no", "--tb=line", "--tb=native", "--no-summary"])
def test_the_path_is_printed_in_every_style(project, option):
    project.write("test_a.py", "def test_a(): assert False")
    assert printed_paths(project.pytest(option)) == written_paths(project)


def test_the_rerun_keeps_needed_options_and_drops_selection(project):
    project.write(
        "svc/conftest.py",
        'def pytest_addoption(parser): parser.addoption("--region"); parser.addoption("--api-key")',
    )
    project.write(
        "svc/tests/test_it.py",
        """
        import pytest
        @pytest.mark.parametrize("text", ["a b", "$(touch pwned)'é"])
        def test_it(request, text):
            assert request.config.getoption("region") != "eu"
        """,
    )
    options = ["-vk", "test_it", "--region", "eu", "--api-key=hunter2-key", "--maxfail", "5"]
    project.pytest(*options, "tests", cwd="svc")
    document = documents(project)[1]
    assert document["rerun_args"][3:-1] == [
        *("-p", "no:cacheprovider", "--region", "eu", "--api-key=[REDACTED]")
    ]
    assert_reproduces(project, document)
    assert not list(project.root.rglob("pwned"))


@pytest.mark.parametrize(
    "args",
    [
        ["tests", "--rootdir=lib"],
        ["-svk", "test", "tests", "-o", "env=DB_PASSWORD=hunter2"],
        ["@args.txt"],
    ],
)
def test_the_rerun_with_other_ways_to_start(project, args):
    project.write("lib/shop.py", "")
    project.write("args.txt", "-q\ntests")
    project.write("tests/test_it.py", "import shop\ndef test_a(): assert 0\ndef test_b(): assert 0")
    project.pytest(*args, env={"PYTHONPATH": "lib"})
    document = documents(project)[0]
    assert document["rerun_env"] == {"PYTHONPATH": "lib"} and "hunter2" not in str(document)
    assert [each["test"]["id"][-6:] for each in rerun(project, document)] == ["test_a"]


def test_the_rerun_of_the_pytest_script_has_the_same_import_path(project):
    project.write("shop.py", "")
    project.write("tests/test_it.py", "def test_a(): import shop")
    project.run(Path(sys.executable).with_name("pytest"), "tests", ENABLE=1)
    assert_reproduces(project, only(project))


def test_a_secret_in_the_id_is_hidden_and_the_whole_function_reruns(project):
    project.write(
        "test_login.py",
        """
        import pytest
        @pytest.mark.parametrize("user, password", [("ann", "hun" + "ter2"), ("bob", "test")])
        def test_login(user, password):
            assert user == "nobody"
        """,
    )
    project.pytest()
    first, second = documents(project)
    assert first["test"]["id"] == "test_login.py::test_login[ann-[REDACTED]]"
    assert second["test"]["id"] == "test_login.py::test_login[bob-[REDACTED]]"
    assert len(rerun(project, first)) == 2
    assert "hunter2" not in written_text(project)


def test_a_broken_conftest(project):
    project.write("conftest.py", "url = 'x'\nraise RuntimeError")
    finished = project.pytest()
    assert finished.code == 4
    assert printed_paths(finished) == written_paths(project)
    assert values(only(project)) == {"url": "'x'"}


def test_the_plugin_can_be_switched_off(project):
    project.write(
        "test_a.py", "import unittest\nclass T(unittest.TestCase):\n def test(s): s.fail()"
    )
    assert project.pytest("-p", "no:bulldogger").code == 1
    assert not project.output.exists()


def test_start_in_a_conftest(project):
    project.write("conftest.py", "import bulldogger\nbulldogger.start()")
    project.write("test_a.py", "def test_a():\n    n = 1\n    assert n == 2")
    assert printed_paths(project.pytest(ENABLE=0)) == written_paths(project)
    assert values(only(project)) == {"n": "1"}
