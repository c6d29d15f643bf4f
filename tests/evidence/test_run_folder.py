import json
import os
import re
import stat

import pytest

from evidence_files import documents, only, read

FAILING = "import unittest\nclass T(unittest.TestCase):\n def test(self):\n  n = 1\n  self.fail()"
PASSING = FAILING.replace("self.fail()", "pass")


@pytest.fixture
def red(project):
    project.write("test_it.py", FAILING)
    return project


def our_lines(finished):
    return re.findall(r"bulldogger: .*", finished.err)


def test_the_layout(red):
    red.run("git", "init", "-q")
    red.unittest()
    (run,) = red.runs()
    assert re.fullmatch(r"run-\d{8}-\d{6}-\d+", run.name)
    assert (red.output / "latest").resolve() == run
    assert red.index()["run_dir"] == str(run)
    files = sorted(run.glob("*.json"))
    assert [path.name for path in files] == ["001-test_it.T.test.json", "index.json"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert "tmp" not in red.run("git", "status", "--short").out


def test_a_green_run_makes_no_folder_yet_is_the_last_run(red):
    red.unittest()
    red.pytest("--collect-only")
    assert red.cli("show", "--json").data["groups"]
    red.write("test_it.py", PASSING)
    red.unittest()
    assert len(red.runs()) == 1
    assert red.cli("show", "--json").data["groups"] == []
    assert red.cli("show", "1").code == 2


def test_retention_removes_only_what_we_wrote(red):
    for _ in range(2):
        red.unittest(KEEP_RUNS=2)
    oldest, older = sorted(red.runs(), key=lambda run: (run / "index.json").stat().st_mtime_ns)
    (oldest / "001-my-copy.json").write_text("mine")
    foreign = red.write("tmp/bulldogger/run-20000101-000000-1/index.json", "{}")
    for _ in range(2):
        red.unittest(KEEP_RUNS=2)
    assert [path.name for path in oldest.iterdir()] == ["001-my-copy.json"]
    assert not older.exists() and foreign.exists()
    assert len(red.runs()) == 4


def test_a_folder_of_the_users_is_not_hidden_from_git(red):
    red.write("reports/notes.txt", "mine")
    red.run("git", "init", "-q")
    red.unittest(OUTPUT_DIR="reports")
    status = red.run("git", "status", "--short", "-uall").out
    assert "reports/notes.txt" in status and "run-" not in status and "last-run" not in status


def test_an_unwritable_default_falls_back_to_the_state_folder(red):
    red.write("tmp", "a file in the way")
    assert our_lines(red.unittest()) == []
    assert red.cli("show", "--json").data["run_dir"].startswith(str(red.root.parent / "state"))


def test_an_unwritable_folder_gives_one_line(red):
    red.write("test_more.py", FAILING)
    finished = red.unittest(OUTPUT_DIR="test_it.py/below")
    assert "FAILED (failures=2)" in finished.err
    (line,) = our_lines(finished)
    assert "Not a directory" in line


def test_a_full_disk_gives_one_line_and_no_half_file(red):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))\n"
    red.write("test_more.py", limit + FAILING)
    finished = red.unittest()
    assert "FAILED (failures=2)" in finished.err
    assert len(our_lines(finished)) == 1
    assert documents(red) == []


def test_the_code_state_follows_uncommitted_changes(red):
    def state():
        red.unittest()
        return only(red)["code_state"]

    assert state() is None
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    red.write(".gitignore", "__pycache__")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        red.run("git", *command)
    assert state() == {"commit": red.run("git", "rev-parse", "HEAD").out.strip(), "changes": None}
    red.write("new é.py", "one")
    first = state()
    assert first["changes"] and first == state()
    red.write("new é.py", "two")
    assert state()["changes"] != first["changes"]


def test_the_fingerprint_survives_moved_lines_and_tells_causes_apart(project):
    def fingerprints(prefix):
        project.write(
            "test_it.py",
            prefix
            + """
import json, unittest
def price(sku):
    return {}[sku]
class T(unittest.TestCase):
    def test_a(self): price("a")
    def test_b(self): price("b")
    def test_c(self): self.fail()
    def test_d(self): json.loads("")
    def test_e(self): json.loads(" ")
    def test_f(self): check(None)
    def test_g(self): check("")
def check(name):
    if name is None:
        raise ValueError("missing")
    raise ValueError("empty")
""",
        )
        project.unittest()
        return [each["fingerprint"] for each in documents(project)]

    a, b, c, d, e, f, g = before = fingerprints("")
    assert a == b and d == e and len({a, c, d, f, g}) == 5
    assert fingerprints("# moved\n\n") == before


@pytest.mark.parametrize(
    "encoded",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n\f\n{text}".encode("latin-1"),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_source_as_users_save_it(project, encoded):
    (project.root / "test_it.py").write_bytes(encoded(FAILING.replace("fail()", "fail(\n   'é')")))
    project.unittest()
    assert only(project)["frames"][0]["source"] == "self.fail(\n 'é')"


def test_a_log_line_for_each_operation(red):
    lines = [json.loads(each) for each in re.findall(r'\{"time.*', red.unittest(LOG="JSON").err)]
    assert [line["operation"] for line in lines] == ["evidence", "run_finished"]
    assert read(red.root / lines[0]["path"])["test"]["id"] == lines[0]["test"]
    assert lines[0]["pid"] != os.getpid()
