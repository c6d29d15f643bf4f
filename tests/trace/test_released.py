"""A probe file, a trace and an answer that the first release wrote still open."""

import json
import shutil
import sys

import bulldogger
from sandbox import CASES

RELEASED = CASES / "released"
EXAMPLE = shutil.ignore_patterns("why-*")
UNITTEST = ("--", sys.executable, "-m", "unittest")


def test_a_probe_file_shows_and_equals_a_new_one(project):
    old = RELEASED / "calls/probe-001.json"
    assert "shop:Gateway.charge  2 calls, 1 raised" in project.cli("show", old).out
    shutil.copytree(RELEASED / "why", project.root, ignore=EXAMPLE, dirs_exist_ok=True)
    new = project.cli("probe", "--json", "shop:discounted", "shop:Gateway.charge", *UNITTEST).data
    assert new["methods"] == json.loads(old.read_bytes())["methods"]
    assert bulldogger.probe_compare(old, new["path"])["identical"]


def test_a_trace_shows_and_exports(project):
    old = RELEASED / "calls/trace-001.jsonl"
    shown = project.cli("show", old)
    assert "discounted(total=Decimal('9.00'), percent=10) -> Decimal('-81.00')" in shown.out
    assert shown.err == ""
    for form in ("sqlite", "perfetto"):
        done = project.cli("export", old, "--format", form, "--out", form, "--json")
        assert done.data["events"] == len(old.read_bytes().splitlines()) - 1


def test_a_call_of_an_answer_can_be_followed(project):
    shutil.copytree(RELEASED / "why", project.root, ignore=EXAMPLE, dirs_exist_ok=True)
    project.cli("run", *UNITTEST)
    assert project.cli("lines", "discounted#1", "--json").data["code"] == "no_such_call"
    shutil.copy(next(RELEASED.glob("why/why-*")), project.output / "latest")
    assert "The call returned Decimal('-81.00')" in project.cli("lines", "discounted#1").out
