import re

import pytest


@pytest.fixture
def github(project):
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(project.root.parent),
        "GITHUB_STEP_SUMMARY": str(project.root / "summary.md"),
    }


def commands(finished):
    return re.findall(r"(?m)^::(error|warning|notice) (.*?)::(.*)", finished.err)


def test_one_annotation_for_each_cause_and_users_text_stays_text(project, github):
    project.write(
        "test_it.py",
        """
        import pytest
        @pytest.mark.parametrize("n", ["a,b", "c"])
        def test_n(n):
            raise ValueError("100%\\n\\n::warning x::<b>bold</b>")
        """,
    )
    ((level, properties, message),) = commands(
        project.pytest("-p", "xdist.plugin", "-n1", env=github)
    )
    assert (level, properties) == (
        "error",
        "title=test_it.py%3A%3Atest_n[a%2Cb] and 1 more,file=my projéct/test_it.py,line=4",
    )
    assert "ValueError: 100%25%0A%0A::warning" in message
    summary = (project.root / "summary.md").read_text("utf-8").strip()
    assert "2 failures, 1 cause" in summary
    assert "&lt;b&gt;bold" in summary and "<b>" not in summary and "\n\n" not in summary


def test_findings_leave_stdout_to_the_report(project, github):
    project.write("app.py", "import time\nasync def main():\n" + "    time.sleep(1)\n" * 12)
    finished = project.cli("audit", "static", env=github)
    assert len(finished.data["findings"]) == 12
    assert len(commands(finished)) == 10
    assert commands(finished)[0][1].endswith("file=my projéct/app.py,line=3")
    assert (project.root / "summary.md").read_text("utf-8").count("<details>") == 12


def test_a_green_run_says_nothing(project, github):
    project.write("test_it.py", "def test_it(): pass")
    assert project.pytest(env=github).err == ""
    assert not (project.root / "summary.md").exists()
