import re

import pytest

from evidence_files import documents, only, values, written_text

DEEP = """
import unittest
class Money:
    def __init__(self, cents): self.cents = cents
    def __repr__(self): return f"${self.cents / 100}"
class Broken:
    def __repr__(self): raise SystemExit
def down(depth):
    if depth: down(depth - 1)
    card_pin, price, broken, text = "47" + "11", Money(250), Broken(), "x" * 300
    raise ValueError("y" * 2000)
class T(unittest.TestCase):
    def test(self): down(5)
"""


@pytest.fixture
def deep(project):
    project.write("test_it.py", DEEP)
    return project


def test_limits_from_the_file_and_the_environment_which_wins(deep):
    table = "[tool.bulldogger]\r\nmax_frames = 3\r\nMax-Locals = 2\r\nmax_value_length = 9\r\n"
    (deep.root / "pyproject.toml").write_bytes(table.encode("utf-8-sig"))
    deep.unittest(MAX_VALUE_LENGTH=" 30 ")
    document = only(deep)
    assert document["limits"] == {"max_frames": 3, "max_locals": 2, "max_value_length": 30}
    assert [frame["label"] for frame in document["frames"]] == ["down", "down", "T.test"]
    assert (document["frames_omitted"], document["frames"][1]["callers_omitted"]) == (4, 4)
    assert document["frames"][0]["locals_omitted"] == 3
    exception = document["exception"]
    assert (len(exception["message"]), exception["message_original_length"]) == (150, 2000)


def test_degraded_mode_reads_the_innermost_frame_only(deep):
    deep.unittest(FRAME_SOURCE="Degraded")
    document = only(deep)
    assert document["capture_mode"] == "degraded"
    assert ["locals" in frame for frame in document["frames"]] == [True] + [False] * 6


def test_cleared_frames_fall_to_degraded(project):
    project.write(
        "cleared.py",
        """
        import bulldogger, traceback
        def inner(n): raise OSError
        def outer():
            m = 1
            inner(m)
        bulldogger.start()
        try: outer()
        except OSError as error:
            traceback.clear_frames(error.__traceback__)
            bulldogger.record_failure(error)
        """,
    )
    project.python("cleared.py")
    document = only(project)
    assert document["capture_mode"] == "degraded"
    assert all(frame["locals_unavailable"] for frame in document["frames"])


def test_more_names_to_hide_and_reprs_to_trust(deep):
    deep.unittest(REDACT="PIN, *iban*", TRUST_REPR="test_it.Mon*,Broken")
    shown = values(only(deep))
    assert (shown["card_pin"], shown["price"]) == ("[REDACTED]", "$2.5")
    assert shown["broken"] == "<Broken (repr raised SystemExit)>"
    assert "'4711'" not in written_text(deep)


@pytest.mark.parametrize(
    "table, variables, named",
    [
        ("", {"MAX_FRAMES": "many"}, "BULLDOGGER_MAX_FRAMES"),
        ("", {"MAX_FRAMES": "0"}, "BULLDOGGER_MAX_FRAMES"),
        ("", {"HANG_SECONDS": "-1"}, "BULLDOGGER_HANG_SECONDS"),
        ("", {"DISABLE": "maybe"}, "BULLDOGGER_DISABLE"),
        ("[tool.bulldogger]\nmax_frames = true", {}, "'max_frames'"),
        ("[tool.bulldogger]\nmax_frame = 3", {}, "Did you mean 'max_frames'"),
        ("[tool.bulldogger]\nenable = true", {}, "BULLDOGGER_ENABLE"),
        ("[tool.bulldogger\n", {}, "line 1"),
    ],
)
def test_a_malformed_setting(deep, table, variables, named):
    deep.write("pyproject.toml", table)
    (line,) = re.findall(r"bulldogger: .*", deep.unittest(**variables).err)
    assert named in line
    assert only(deep)["limits"]["max_frames"] == 20
    refused = deep.cli("show", **variables)
    assert refused.code == 2 and named in refused.err and "Traceback" not in refused.err


def test_the_api(project):
    project.write(
        "runner.py",
        """
        import bulldogger, json, pathlib
        def check(n):
            assert n == 2
        def run(name):
            try:
                check(1)
            except AssertionError as error:
                return bulldogger.record_failure(error, name, "mine", pathlib.Path(__file__), 3)
        bulldogger.start(); bulldogger.start()
        path = run("on")
        bulldogger.record_failure(OSError("never raised"))
        bulldogger.stop()
        assert len(json.loads(path.with_name("index.json").read_bytes())["failures"]) == 2
        print(json.dumps([json.loads(p.read_bytes()) for p in sorted(path.parent.glob("0*"))]))
        run("off")
        """,
    )
    on, unraised = project.python("runner.py", ENABLE=0).envelope
    test = {"framework": "mine", "id": "on", "file": "runner.py", "line": 3, "phase": "call"}
    assert (on["test"], values(on), on["comparison"]["right"]) == (test, {"n": "1"}, {"value": "2"})
    assert (unraised["frames_unavailable_reason"], unraised["test"]["id"]) == ("not_captured", None)
    (off,) = documents(project)
    assert off["frames_unavailable_reason"] == "capture_disabled"


def test_disable_beats_start(deep):
    deep.write("test_it.py", "import bulldogger; bulldogger.start()" + DEEP)
    assert deep.unittest(DISABLE="on").code == 1
    assert not deep.output.exists()


def test_a_malformed_variable_leaves_the_configured_value_standing(project):
    project.write("pyproject.toml", "[tool.bulldogger]\nmax_frames = 3")
    project.write("test_it.py", "def test_it(): assert False")
    finished = project.pytest(MAX_FRAMES="many")
    assert only(project)["limits"]["max_frames"] == 3
    assert "It is ignored" in finished.err and "default" not in finished.err
