"""When our own code fails, the failure still leaves a file, and that file no secret."""

import pytest

from evidence_files import only, written_text

TEST = """
import sys, unittest
def broken(*args, **kwargs): raise RuntimeError("LE" + "AK in the fault")
for place in {places}:
    module, owner, name = place.split(":")
    setattr(getattr(sys.modules["bulldogger." + module], owner), name, broken)

class T(unittest.TestCase):
    def test_it(self):
        password = "LEAKliteral"
        raise ValueError(password)
"""


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
@pytest.mark.parametrize(
    "places, mode",
    [
        (["values.walk:Walk:go_on"], "degraded"),
        (["values.render:Renderer:entry"], "degraded"),
        (["values.redact:Redactor:scrub_source"], "missed"),
        (["evidence.stack:Sieve:relevant"], "missed"),
    ],
)
def test_a_fault_degrades_the_file(project, runner, places, mode):
    project.write("test_it.py", TEST.format(places=places))
    finished = getattr(project, runner)()
    document = only(project)
    assert finished.code == 1 and "(internal-error)" in finished.err
    assert (document["capture_mode"], document["exception"]["class"]) == (mode, "ValueError")
    assert document["capture_error"] == "bulldogger raised RuntimeError"
    assert document["test"]["id"].endswith("test_it") and "LEAK" not in written_text(project)
    assert "This evidence is incomplete" in project.cli("show", "1").out


def test_a_failure_under_a_low_recursion_limit(project):
    project.write(
        "test_it.py",
        """
        import sys, unittest
        class T(unittest.TestCase):
            def test_it(self):
                rows = [[[[[[[[[[1, "token=x"]]]]]]]]]]
                sys.setrecursionlimit(60)
                self.fail()
        """,
    )
    project.unittest()
    assert only(project)["capture_mode"] == "capture_frames"


def test_a_failure_that_a_plugin_made_up(project):
    project.write("test_it.py", "def test_it(): pass")
    project.write(
        "conftest.py",
        """
        import pytest
        def pytest_runtest_protocol(item):
            report = pytest.TestReport(item.nodeid, item.location, {}, "failed", "no", "call")
            item.ihook.pytest_runtest_logreport(report=report)
            return True
        """,
    )
    assert project.pytest().code == 1
    assert only(project)["exception"]["class"] == "UnseenFailure"
