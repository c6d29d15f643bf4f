import pytest

from bulldogger.impact.select.present import Present
from bulldogger.impact.select.rules import Rules
from bulldogger.impact.select.selection import select
from bulldogger.project.layout import Project
from edits import CALC, CALC_TESTS, short_names


@pytest.fixture(scope="session")
def choose():
    """What `select` would list, without the cost of a process: short names, or "all"."""

    def chosen(sandbox, env=None):
        root, output = str(sandbox.root), str(sandbox.output)
        selection = select(Present(Project(root, root), output, sandbox.environ(env)), Rules())
        return "all" if selection.run_all else short_names(e.test.id for e in selection.selected)

    return chosen


@pytest.fixture
def calc(project):
    project.write("calc.py", CALC)
    project.write("test_calc.py", CALC_TESTS)
    return project
