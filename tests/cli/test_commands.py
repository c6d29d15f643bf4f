import os
import pty
import signal
import subprocess
import sys

import pytest

import bulldogger

ENVELOPE = [
    "ok",
    "envelope_version",
    "cli_version",
    "envelope_kind",
    "data",
    "warnings",
    "hints",
    "meta",
]
SUITE = """
import unittest
def price(sku):
    return {}[sku]
class T(unittest.TestCase):
    def test_odd(self):
        self.fail("\\x1b[2J  wiped")
for n in range(500):
    setattr(T, f"test_price_{n:03}", lambda self, n=n: price(n))
"""


@pytest.fixture(scope="module")
def red(module_project):
    module_project.write("test_it.py", SUITE)
    module_project.unittest()
    return module_project


def on_terminal(project, *args, env=None):
    reader, writer = pty.openpty()
    command = [sys.executable, "-m", "bulldogger", *args]
    subprocess.run(command, cwd=project.root, env=project.environ(env), stdout=writer)
    os.close(writer)
    with open(reader, "rb", buffering=0) as terminal:
        return terminal.read(4096).decode()


def test_one_cause_is_one_entry_and_comes_first(red):
    groups = red.cli("show", "--json").data["groups"]
    assert [(group["count"], len(group["failures"])) for group in groups] == [(500, 500), (1, 1)]
    text = red.cli("show").out
    assert text.startswith("501 failures, 2 causes")
    assert text.count("KeyError") == 1 and "sku = 0" in text


def test_the_summary_stays_under_4_kb(project):
    tests = "".join(f"    def test_{n}{'é' * 90}(self): self.fail('é' * 900)\n" for n in range(300))
    project.write("test_it.py", "import unittest\nclass T(unittest.TestCase):\n" + tests)
    project.unittest()
    text = project.cli("show").out
    assert len(text.encode()) < 4000 and "more causes" in text


def test_one_failure_by_number_id_part_or_path(red):
    first = red.cli("show", "--json", "1").data
    assert first["test"]["id"] == "test_it.T.test_odd"
    for wanted in ("test_it.T.test_odd", "ODD", first["path"], os.path.basename(first["path"])):
        assert red.cli("--json", "show", wanted).data == first
    assert red.cli("show", "--json", "tmp/bulldogger/latest").data["groups"][0]["count"] == 500


def test_users_text_cannot_drive_the_terminal(red):
    for args in (["show"], ["show", "1"]):
        assert r"\x1b[2J  wiped" in red.cli(*args).out and "\x1b" not in red.cli(*args).out


def test_colour_only_on_a_terminal_that_wants_it(red):
    assert "\x1b[31m" in on_terminal(red, "show", "1", env={"TERM": "xterm"})
    assert "\x1b" not in on_terminal(red, "show", "1", env={"TERM": "xterm", "NO_COLOR": "1"})


@pytest.mark.parametrize(
    "args, code",
    [
        ([], "usage"),
        (["shwo"], "usage"),
        (["show", "--nope"], "usage"),
        (["run"], "usage"),
        (["run", "pytest"], "usage"),
        (["run", "--", "no-such-program"], "cannot_start"),
        (["show", "9999"], "no_such_failure"),
        (["show", "price"], "ambiguous_failure"),
    ],
)
def test_errors_name_a_cause_and_a_remedy(red, args, code):
    finished = red.cli("--json", *args)
    envelope = finished.envelope
    assert (finished.code, list(envelope), envelope["ok"]) == (2, ENVELOPE, False)
    assert envelope["data"]["code"] == code and envelope["data"]["remediation"]
    assert red.cli("show", "--json").data["groups"], "a refused command is no run"


def test_a_damaged_file_is_named_and_the_rest_shown(project):
    project.write("test_it.py", SUITE.replace("500", "3"))
    project.unittest()
    cut, emptied, *_ = sorted(project.runs()[0].glob("0*"))
    cut.write_bytes(cut.read_bytes()[:100])
    emptied.write_text("[]")
    finished = project.cli("show")
    assert finished.code == 0 and finished.out.startswith("2 failures")
    assert cut.name in finished.err and emptied.name in finished.err
    assert project.cli("show", "--json", "1").data["code"] == "damaged_evidence"


def test_run_keeps_the_status_and_stdout_pure(project):
    finished = project.cli(
        "run", "--json", "--", sys.executable, "-c", "print('hi'); exit(7)", "--json"
    )
    assert (finished.code, finished.data["exit_code"], finished.err) == (7, 7, "hi\n")
    assert "no test runner" in finished.envelope["warnings"][0]


def test_run_passes_signals_on(project):
    child = (
        "import os, signal, time; signal.signal(15, lambda *_: os._exit(42)); print(flush=True)\n"
        "for _ in range(600): time.sleep(0.1)"
    )
    command = [sys.executable, "-m", "bulldogger", "run", "--", sys.executable, "-c", child]
    with subprocess.Popen(
        command, cwd=project.root, env=project.environ(), stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 42


def test_before_any_run(project):
    envelope = project.cli("show", "--json").envelope
    assert (envelope["ok"], envelope["envelope_kind"], envelope["data"]["groups"]) == (
        True,
        "empty",
        [],
    )


def test_version(project):
    assert project.cli("--version").out == f"bulldogger {bulldogger.__version__}\n"
    assert project.cli("--version", "--json").envelope["envelope_kind"] == "version"


def test_doctor(project):
    healthy = project.cli("doctor", "--json", ENABLE=1)
    assert (healthy.code, healthy.data["hook_live"], healthy.data["healthy"]) == (0, True, True)
    assert not project.output.exists()
    assert "Did you mean BULLDOGGER_ENABLE?" in project.cli("doctor", ENABLED=1).out
    assert project.cli("doctor", DISABLE=1).code == 1
