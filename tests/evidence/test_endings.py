"""A red run never reads as green, wherever it failed."""

import sys

import pytest

from evidence_files import only

GREEN = "import unittest\nclass T(unittest.TestCase):\n def test_it(self): pass\n"
MANAGE = """
import os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""
SETTINGS = """
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
"""
MIGRATION = """
from django.db import migrations, models
class Migration(migrations.Migration):
    operations = [migrations.CreateModel("Order", [
        ("id", models.AutoField(primary_key=True)),
        ("buyer", models.ForeignKey("nope.Nope", models.CASCADE)),
    ])]
"""
DJANGO = {
    "manage.py": MANAGE,
    "settings.py": SETTINGS,
    "shop/__init__.py": "",
    "shop/models.py": "",
    "shop/migrations/__init__.py": "",
    "shop/tests.py": GREEN.replace("unittest.", "test.").replace(
        "import unittest", "from django import test"
    ),
}
BAD_MODEL = "from django.db import models\nclass A(models.Model): b_ = models.TextField()"
PYTEST = ("-m", "pytest")
# Files, the command, its exit status, the exception's class, and a file among its frames.
CASES = {
    "migration": (
        {**DJANGO, "shop/migrations/0001_a.py": MIGRATION},
        ("manage.py", "test"),
        1,
        "ValueError",
        "manage.py",
    ),
    "settings": (
        {**DJANGO, "settings.py": "1 / 0"},
        ("manage.py", "test"),
        1,
        "ZeroDivisionError",
        "settings.py",
    ),
    "check": (
        {**DJANGO, "shop/models.py": BAD_MODEL},
        ("manage.py", "test"),
        1,
        "SystemCheckError",
        None,
    ),
    "conftest": ({"conftest.py": "1 / 0"}, PYTEST, 4, "ZeroDivisionError", "conftest.py"),
    "configure": (
        {"conftest.py": "def pytest_configure(): 1 / 0"},
        PYTEST,
        3,
        "ZeroDivisionError",
        "conftest.py",
    ),
    "finish": (
        {"conftest.py": "def pytest_sessionfinish(): 1 / 0"},
        PYTEST,
        1,
        "ZeroDivisionError",
        "conftest.py",
    ),
    "early exit": (
        {"conftest.py": "raise SystemExit('no')"},
        PYTEST,
        1,
        "SystemExit",
        "conftest.py",
    ),
    "settings exit": (
        {**DJANGO, "settings.py": "import sys; sys.exit('DATABASE_URL is not set')"},
        ("manage.py", "test"),
        1,
        "SystemExit",
        "settings.py",
    ),
    "option": ({}, (*PYTEST, "--no-such"), 4, "UsageError", None),
    "path": ({}, (*PYTEST, "no_such.py"), 4, "UsageError", None),
    "plugin": ({}, (*PYTEST, "-p", "no_such"), 4, "UsageError", None),
    "start": ({}, ("-m", "unittest", "discover", "-s", "no_such"), 1, "ImportError", None),
    "exit": (
        {"conftest.py": "import pytest\ndef pytest_runtestloop(): pytest.exit('', 7)"},
        PYTEST,
        7,
        None,
        None,
    ),
    "no tests": ({}, (*PYTEST, "-k", "no_such"), 5, None, None),
    "usage": ({}, ("-m", "unittest", "--no-such"), 2, None, None),
}


def start(project, how, *command):
    if how == "run":
        return project.cli("run", "--", sys.executable, *command)
    return project.python(*command)


@pytest.mark.parametrize("how", ["variable", "run"])
@pytest.mark.parametrize("case", CASES)
def test_a_failure_outside_any_test(project, how, case):
    files, command, status, exception, file = CASES[case]
    for name, text in {"test_it.py": GREEN, **files}.items():
        project.write(name, text)
    assert start(project, how, *command).code == status
    shown = project.cli("show").out
    assert project.cli("show", "--json").data["exit_code"] == status
    assert f"exit status {status}" in shown and "No failures" not in shown
    if exception:
        document = only(project)
        assert (document["exception"]["class"], project.index()["exit_code"]) == (exception, status)
        assert file is None or file in [frame["path"] for frame in document["frames"]]


@pytest.mark.parametrize("how", ["variable", "run"])
@pytest.mark.parametrize("command", [PYTEST, ("-m", "unittest"), ("manage.py", "test", "shop")])
def test_a_green_run_says_that_it_was(project, how, command):
    for name, text in {"test_it.py": GREEN, **(DJANGO if "shop" in command else {})}.items():
        project.write(name, text)
    project.output.mkdir(parents=True)
    assert start(project, how, *command).code == 0
    assert project.cli("show", "--json").data["exit_code"] == 0
    assert project.cli("show").out.count("\n") == 1


def test_a_killed_run_does_not_leave_the_green_one_before_it_standing(project):
    project.write("test_it.py", GREEN)
    start(project, "run", "-m", "unittest")
    project.write("test_it.py", GREEN.replace("pass", "import os; os._exit(9)"))
    project.unittest()
    data = project.cli("show", "--json").data
    assert (data["finished"], data["exit_code"]) == (False, None)
    assert "was killed" in project.cli("show").out


@pytest.mark.parametrize(
    "program, status",
    [
        ("raise SystemExit('no database')", 1),
        ("import sys\ntry: sys.exit(2)\nexcept SystemExit: pass", 0),
    ],
)
def test_a_status_that_we_did_not_see_is_neither_green_nor_red(project, program, status):
    project.write("test_it.py", GREEN)
    project.write("runtests.py", program)
    start(project, "run", "-m", "unittest")
    assert project.python("runtests.py").code == status
    assert project.cli("show", "--json").data["exit_code"] is None
    assert "exit status was not seen" in project.cli("show").out


@pytest.mark.parametrize(
    "command", [(*PYTEST, "--fixtures"), (*PYTEST, "--help"), ("-m", "unittest", "--help")]
)
def test_a_command_that_only_lists_things_is_no_run(project, command):
    project.write("test_it.py", GREEN.replace("pass", "self.fail()"))
    project.unittest()
    assert project.python(*command).code == 0
    data = project.cli("show", "--json").data
    assert (data["exit_code"], len(data["groups"])) == (1, 1)


def test_a_child_that_a_green_command_expects_to_crash_is_no_failure(project):
    project.write("test_it.py", GREEN)
    project.write(
        "conftest.py", "import subprocess, sys; subprocess.run([sys.executable, '-c', '1/0'])"
    )
    assert start(project, "run", *PYTEST).code == 0
    assert project.runs() == []


def test_a_program_that_runs_no_tests_leaves_nothing(project):
    project.write("serve.py", "import sys, unittest.mock\nif sys.argv[1:]: sys.exit(3)\n1 / 0")
    assert (project.python("serve.py").code, project.python("serve.py", "x").code) == (1, 3)
    assert not project.output.exists()


def test_a_merge_is_as_red_as_its_worst_shard(project):
    project.write("test_it.py", GREEN)
    for shard, word in (("a", "test_it"), ("b", "no_such")):
        project.cli("run", "--", sys.executable, *PYTEST, "-k", word, OUTPUT_DIR=shard)
    project.cli("merge", "a", "b")
    assert project.cli("show", "--json").data["exit_code"] == 5
