"""The runners' small rules, each in a table."""

import functools
import sys

import pytest

from bulldogger.runners import may_run_tests
from bulldogger.runners.adapters.pytest import unsupported
from bulldogger.runners.generated import generated_parameters
from bulldogger.runners.registry import all_runners


@pytest.mark.parametrize(
    "line, expected",
    [
        ("-m unittest discover", True),
        ("-munittest", True),
        ("-W error -m nose2", True),
        ("/venv/bin/pytest -q", True),
        ("manage.py test shop", True),
        ("-m coverage run manage.py test", True),
        ("tests/runtests.py", True),
        (r"C:\shop\Test_Cart.py", True),
        ("manage.py runserver", False),
        ("-m pip install pytest", False),
        ("latest.py", False),
        ("-c test", False),
    ],
)
def test_which_commands_may_run_tests(monkeypatch, line, expected):
    monkeypatch.setattr(sys, "orig_argv", ["python", *line.split()])
    assert may_run_tests() == expected


@pytest.mark.parametrize(
    "line, script, runner",
    [
        ("-m pytest a.py::b", b"", "pytest"),
        ("-m django test shop", b"", "django"),
        ("-m django flush", b"", None),
        ("manage.py test shop", b"import django", "django"),
        ("manage.py flush", b"import django", None),
        ("test_a.py T.test_b", b"import unittest", "unittest"),
        ("deploy.py", b"import unittest", None),
        ("-c print(1)", b"", None),
    ],
)
def test_which_runner_a_command_starts(line, script, runner):
    names = [each.name for each in all_runners() if each.is_started_by(line.split(), script)]
    assert names == ([runner] if runner else [])


@pytest.mark.parametrize(
    "versions, problem",
    [(("9.2.0", "1.7.0"), None), (("6.2.5", "1.7"), "pytest"), (("8.0", "1.0.0"), "pluggy")],
)
def test_unsupported_versions(versions, problem):
    found = unsupported(*versions)
    assert (found and found.split()[0]) == problem


def check_login(self, user, password):
    pass


def holding(*arguments):
    def check(self):
        check_login(self, *arguments)

    return lambda self, inner=check_login: check(self)


@pytest.mark.parametrize(
    "name, function, suffix",
    [
        ("check_login", check_login, ""),
        ("check_login_0_ann", holding("ann", "x"), "_0_ann"),
        ("check_login_ann", functools.partial(check_login, user="ann", password="x"), "_ann"),
        ("test_ann", lambda self, password="x": None, "_ann"),
    ],
)
def test_the_values_behind_a_generated_name(name, function, suffix):
    found = generated_parameters(f"shop.T.{name}", function)
    assert found.suffix == suffix
    assert any(values.get("password") == "x" for values in found.values) == bool(suffix)
