import os
import sys

import pytest

from bulldogger.cli import main
from bulldogger.execution.execute import execute
from bulldogger.execution.plan import Apart, Plan
from bulldogger.model.test_id import TestId as Id
from bulldogger.project.layout import Project
from bulldogger.runners.registry import runner_named

TESTS = """
import unittest
class T(unittest.TestCase):
    def test_a(self): open("order", "a").write("a")
    def test_b(self): open("order", "a").write("b")
    def test_c(self): open("order", "a").write("c")
"""


@pytest.fixture
def here(project, monkeypatch):
    project.write("test_it.py", TESTS)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return Project(str(project.root), str(project.root))


@pytest.mark.parametrize(
    "runner, prefix", [("pytest", "test_it.py::T::"), ("unittest", "test_it.T.")]
)
def test_chosen_tests_run_in_the_chosen_order(project, here, runner, prefix):
    tests = [Id("", prefix + name, "", "test_it.py", f"T.{name}") for name in ("test_c", "test_a")]
    plan = Plan(
        [sys.executable, "-m", runner], {"ENABLE": "1"}, tests=(runner_named(runner), tests)
    )
    done = execute(plan, here)
    assert (done.status, done.reached, (project.root / "order").read_text()) == (0, True, "ca")


def test_a_run_apart_is_stopped_in_time_and_leaves_the_project_alone(project, here, tmp_path):
    apart = Apart(str(tmp_path / "scratch"), seconds=0.2)
    done = execute(Plan([sys.executable, "-c", "import time; time.sleep(60)"], apart=apart), here)
    assert done.timed_out and not project.output.exists()


def test_a_command_called_in_process_leaves_the_environment_as_it_was(here):
    before = dict(os.environ)
    assert main(["run", "--select", "--", sys.executable, "-m", "unittest"]) == 0
    assert dict(os.environ) == before
