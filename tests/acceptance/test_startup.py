import sys

import pytest

import bulldogger
from evidence_files import only

LIST_MODULES = "import sys; {}; print(*sys.modules)"
FAILING = "import unittest\nclass T(unittest.TestCase):\n def test(self): self.fail()"


def modules(project, statement="pass", **settings):
    return set(
        project.run(sys.executable, "-c", LIST_MODULES.format(statement), **settings).out.split()
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"ENABLE": "Off"}, {"ENABLE": ""}, {"MAX_FRAMES": 3}, {"ENABLE": 1, "DISABLED": "YES"}],
)
def test_switched_off_nothing_is_imported(project, settings):
    assert not [name for name in modules(project, **settings) if "bulldogger" in name]


def test_a_process_without_a_runner_imports_next_to_nothing(project):
    added = modules(project, ENABLE="TRUE") - modules(project)
    assert added == {
        "bulldogger",
        "bulldogger.boot",
        *(f"bulldogger.host{name}" for name in ("", ".imports", ".isolation", ".sealing")),
        "bulldogger.runners",
        "bulldogger.runners.registry",
    }


def test_a_runner_does_not_get_the_heavy_modules_of_wrapt(project):
    added = modules(project, "import unittest", ENABLE=1)
    assert "bulldogger.runners.unittest.driver" in added
    assert not added & {"asyncio", "ssl", "logging", "email", "selectors", "socket", "wrapt"}


def test_the_project_can_use_wrapt_itself(project):
    check = "import unittest, wrapt.wrappers; print(wrapt.decorator, wrapt.wrappers.ObjectProxy)"
    assert project.python("-W", "error", "-c", check).code == 0


def test_sitecustomize_stands_in_for_the_pth_file(project):
    project.write("sitecustomize.py", "import bulldogger\nbulldogger.boot()\nbulldogger.boot()")
    project.write("test_it.py", FAILING)
    folders = [
        *(each for each in sys.path if "site-packages" in each),
        bulldogger.__path__[0] + "/..",
    ]
    run = f"import sys; sys.path += {folders}; import sitecustomize, unittest.__main__"
    assert project.python("-S", "-c", run).code == 1
    assert only(project)["test"]["id"] == "test_it.T.test"
