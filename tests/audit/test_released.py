"""Files that version 0.1.0 wrote of app.py, which sleeps on its loop."""

import shutil

import pytest

from bulldogger.audit.last import last_audit
from sandbox import CASES

RELEASED = CASES / "released" / "audit"


@pytest.fixture
def app(project):
    shutil.copy(RELEASED / "app.py", project.root)
    return project


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_its_report_is_a_baseline(app, encoding):
    (app.root / "base.json").write_text((RELEASED / "report.json").read_text("utf-8"), encoding)
    done = app.cli("audit", "static", "--baseline", "base.json")
    assert (done.code, [x["baseline_state"] for x in done.data["findings"]]) == (0, ["unchanged"])


def test_its_session_gives_the_same_report(app):
    then = last_audit(str(RELEASED))["report"]
    assert then["findings"][0]["correlation"] == "confirmed"
    assert app.cli("audit", "report", RELEASED / "run").data == then
