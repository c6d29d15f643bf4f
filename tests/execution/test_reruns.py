"""Nothing of an earlier run, or of the project's settings, distorts the next."""

import json

from evidence_files import only


def test_a_configured_depth_does_not_cut_the_rerun_of_why(project):
    project.write("pyproject.toml", "[tool.bulldogger]\nrecord_depth = 1")
    project.write(
        "test_it.py", "def a(): return 1\ndef b(): return a()\ndef test(): assert not b()"
    )
    project.pytest()
    calls = project.cli("why", "--json").data["calls"]
    assert "test_it.py:a#1" in [call["id"] for call in calls]


def test_a_second_run_in_one_process_reads_the_edited_source(project):
    project.write("test_it.py", "def test_it(): assert 1 == 2")
    project.write(
        "twice.py",
        """
        import pathlib, sys, pytest
        pytest.main(["test_it.py"])
        pathlib.Path("test_it.py").write_text("def test_it(): assert not 'edited'")
        del sys.modules["test_it"]
        pytest.main(["test_it.py"])
        """,
    )
    project.python("twice.py")
    found = [json.loads(path.read_bytes()) for path in project.output.glob("run-*/001-*.json")]
    assert len({each["fingerprint"] for each in found}) == 2
    assert {each["frames"][0]["source"][15:] for each in found} == {
        "assert 1 == 2",
        "assert not 'edited'",
    }


def test_a_projects_own_option_is_not_taken_for_a_plugins(project):
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--group')")
    project.write("test_it.py", "def test_it(request): assert request.config.option.group == 'a'")
    assert project.pytest("--group=a", SELECT=1).code == 0
    assert project.pytest("--group=b", SELECT=1).code == 1
    assert project.cli("why", "--json").data["outcome"] == "reproduced"


def test_a_projects_own_script_may_mean_anything_by_an_option(project):
    project.write(
        "runtests.py",
        """
        import sys, unittest
        class T(unittest.TestCase):
            def test_it(self): self.assertEqual(sys.argv[2], "a")
        unittest.main(argv=sys.argv[:1])
        """,
    )
    codes = [project.python("runtests.py", "-c", word, SELECT=1).code for word in "ab"]
    assert codes == [0, 1]


def test_a_django_rerun_keeps_the_options_that_matter(project):
    project.write("settings.py", "")
    project.write("test_it.py", "import unittest\nclass T(unittest.TestCase):\n def test(_): 1 / 0")
    project.python("-m", "django", "test", "--settings", "settings", "--debug-mode", "-v", "2")
    assert only(project)["rerun_args"][-3:-1] == ["--settings=settings", "--debug-mode"]
