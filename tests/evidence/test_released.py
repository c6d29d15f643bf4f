"""What the first release wrote still opens."""

import shutil

from sandbox import CASES


def test_a_run_of_the_first_release(project):
    shutil.copytree(CASES / "released/evidence", project.output)
    shown = project.cli("show", "--json")
    assert (shown.envelope["warnings"], shown.data["exit_code"]) == ([], None)
    assert [group["exception"]["class"] for group in shown.data["groups"]] == ["ValueError"]
    assert "amount = Decimal('-81.00')" in project.cli("show", "1").out
    assert project.cli("report", "--json").data["failures"] == 1
