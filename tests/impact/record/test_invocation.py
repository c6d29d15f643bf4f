"""What selection and reruns make of a runner's command line."""

import shlex
import sys

import pytest

from bulldogger.impact.record.invocation import CommandLine
from bulldogger.project.layout import Project
from bulldogger.runners.registry import runner_named


@pytest.fixture
def read(project):
    for name in ("tests/test_a.py", "tests/unit/test_b.py", "prod.env"):
        project.write(name, "")
    root = str(project.root)
    return lambda runner, line: CommandLine(
        shlex.split(line), runner_named(runner).options, Project(root, root)
    )


@pytest.mark.parametrize(
    ("runner", "line", "expected"),
    [
        ("pytest", "-q -n2 --dist load --tb=short -rfE --cov shop --lf tests", []),
        ("pytest", "-svk slow -m 'not db' --maxfail 2 --cov --no-header", []),
        ("pytest", "--group guest", ["--group=guest"]),
        ("pytest", "--sizes 1 2 tests", ["--sizes=1=2"]),
        ("pytest", "-W ignore --slow -W error", ["--slow", "-W=ignore", "-W=error"]),
        ("pytest", "--log-cli-level=DEBUG", ["--log-cli-level=DEBUG"]),
        ("pytest", "--distance-unit=mi", ["--distance-unit=mi"]),
        ("pytest", "--report-style long tests", ["--report-style=long"]),
        ("pytest", "--ignore-tls --coverage", ["--coverage", "--ignore-tls"]),
        ("pytest", "--slow tests", ["--slow"]),
        ("pytest", "--slow tests/test_a.py::test_one", ["--slow"]),
        ("pytest", "--env prod.env", ["--env=prod.env"]),
        ("pytest", "-xE staging", ["-E=staging"]),
        ("pytest", "-W error::UserWarning", ["-W=error::UserWarning"]),
        ("pytest", "-p plugin -c ci.ini", ["-c=ci.ini", "-p=plugin"]),
        ("pytest", "--randomly-seed 7", ["--randomly-seed=7"]),
        ("unittest", "discover -cb -s tests -t . -p '*_test.py'", []),
        ("unittest", "--dist load", ["--dist=load"]),
        ("django", "test -v 2 --parallel --keepdb --tag fast", []),
        ("django", "test --settings live --reverse", ["--reverse", "--settings=live"]),
    ],
)
def test_options_that_matter(read, monkeypatch, runner, line, expected):
    for plugin in ("xdist", "pytest_cov"):
        monkeypatch.setitem(sys.modules, plugin, sys.modules.get(plugin))
    monkeypatch.delitem(sys.modules, "pytest_split", raising=False)
    assert read(runner, line).options_that_matter() == expected


@pytest.mark.parametrize(
    ("runner", "line", "expected"),
    [
        ("pytest", "-q", ["."]),
        ("pytest", "-p plugin tests/unit", ["tests/unit"]),
        ("pytest", "--ignore-tls tests", ["tests"]),
        ("pytest", "-xk one tests", []),
        ("pytest", "--ignore=tests/unit", []),
        ("pytest", "tests/test_a.py::test_one", []),
        ("unittest", "discover --start-directory=tests/unit -t .", ["tests/unit"]),
        ("unittest", "discover -p 'test_a*'", []),
        ("unittest", "tests.test_a", []),
    ],
)
def test_the_paths_that_a_run_covers(read, runner, line, expected):
    found = (["tests.test_a.T.test_one"], ["tests/test_a.py", "tests/unit/test_b.py"])
    assert read(runner, line).covered_paths(*found) == expected


@pytest.mark.parametrize(
    ("runner", "line", "expected"),
    [
        ("pytest", "-c ci.ini", ["ci.ini"]),
        ("pytest", "--config-file=ci.ini", ["ci.ini"]),
        ("unittest", "-c tests", []),
    ],
)
def test_configuration_files(read, runner, line, expected):
    assert read(runner, line).config_files() == expected


@pytest.mark.parametrize("option", ["--distance-unit", "--report-style"])
def test_a_projects_own_option_selects_and_is_kept_for_the_rerun(project, option):
    project.write("conftest.py", f"def pytest_addoption(parser): parser.addoption({option!r})")
    project.write(
        "test_a.py", f"def test_a(request): assert request.config.getoption({option!r}) == 'a'"
    )
    assert project.pytest(option, "a", SELECT=1).code == 0
    assert "skipped 1 of 1" in project.pytest(option, "a", "-xq", "--tb=line", SELECT=1).err
    assert project.pytest(option, "b", "-xk", "test_a", SELECT=1).code == 1
    (file,) = project.output.glob("latest/001-*.json")
    assert f"{option} b test_a.py::test_a" in file.read_text(encoding="utf-8")
