"""Nothing of an earlier run, or of the project's settings, distorts the next."""

import json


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
