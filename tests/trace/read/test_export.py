import contextlib
import json
import os
import re
import shutil
import sqlite3
import sys

import pytest

import bulldogger
from sandbox import REPOSITORY, Sandbox


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def shell(project, script):
    path = os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))
    return project.run("sh", "-c", script, env={"PATH": path})


def query(database, statement):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The example project, after the commands at the top of the page."""
    project = Sandbox(tmp_path_factory.mktemp("export").resolve())
    shutil.copytree(REPOSITORY / "docs/example", project.root, dirs_exist_ok=True)
    assert "Gateway.charge(" in shell(project, blocks("record.md", "sh")[0]).out
    return project


@pytest.fixture
def trace(recorded):
    return recorded.output / "latest/trace-001.jsonl"


def test_the_recipes_for_a_trace(recorded):
    lines = shell(recorded, blocks("record.md", "sh")[1]).out.splitlines()
    assert "Decimal('-81.00')" in lines and "shop.py:21 ValueError" in lines
    statements = blocks("record.md", "sql")[0].split(";")[:-1]
    most, raised, chosen = (query(recorded.root / "calls.db", each) for each in statements)
    assert ("Gateway.charge", 2) in most
    assert raised[-1] == ("Gateway.charge", "ValueError", "checkout")
    assert ("shop.py:discounted#1", "Decimal('-81.00')") in chosen


def test_the_other_examples(project):
    shutil.copytree(REPOSITORY / "docs/example", project.root, dirs_exist_ok=True)
    out = shell(project, "".join(blocks("probe.md", "sh"))).out
    assert out.endswith('shop:Gateway.charge: 2 calls, 1 raised\n["10","0"]\n[]\n')
    project.write("example.py", blocks("probe.md", "python")[0] + blocks("record.md", "python")[0])
    assert project.python("example.py", ENABLE=0).text == (
        "False ['params.percent.samples', 'returns.samples']\ncalls.db\n"
    )


def test_each_event_is_a_row(recorded, trace):
    rows = query(recorded.root / "calls.db", "SELECT payload FROM events ORDER BY seq")
    assert [payload for (payload,) in rows] == trace.read_text("utf-8").splitlines()[1:]


def test_perfetto_slices_nest(recorded, trace):
    events = json.loads((recorded.root / "calls.json").read_bytes())["traceEvents"]
    assert [each["ts"] for each in events] == sorted(each["ts"] for each in events)
    stack = []
    for event in events:
        if event["ph"] == "B":
            stack.append(event["name"])
        elif event["ph"] == "E":
            assert stack.pop() == event["name"]
    assert not stack
    assert sum(each["ph"] == "B" for each in events) == trace.read_bytes().count(b'"event":"call"')


def test_a_cut_last_line_is_left_out_with_a_warning(recorded, trace, tmp_path):
    cut = tmp_path / "cut.jsonl"
    cut.write_bytes(b"\xef\xbb\xbf" + trace.read_bytes().replace(b"\n", b"\r\n")[:-30])
    whole = len(trace.read_bytes().splitlines()) - 2
    with pytest.warns(UserWarning, match="is cut short"):
        bulldogger.trace_to_sqlite(cut, tmp_path / "db")
    assert query(tmp_path / "db", "SELECT count(*) FROM events") == [(whole,)]
    done = recorded.cli("export", cut, "--format", "perfetto", "--out", tmp_path / "db", "--json")
    assert (done.data["events"], len(done.envelope["warnings"])) == (whole, 1)


def test_only_an_earlier_export_is_replaced(trace, tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to("nowhere")
    query(tmp_path / "theirs.db", "CREATE TABLE events (payload)")
    before = {path: path.is_file() and path.read_bytes() for path in [*tmp_path.iterdir(), trace]}
    for path in (*before, tmp_path):
        with pytest.raises(bulldogger.UserError, match="not an earlier export"):
            bulldogger.trace_to_sqlite(trace, path)
    assert before == {path: path.is_file() and path.read_bytes() for path in before}
    for _ in range(2):
        assert bulldogger.trace_to_sqlite(trace, tmp_path / "ours.db") == tmp_path / "ours.db"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b'{"seq":2,', b"{", "line 3: not a whole event"),
        (b'{"seq":2,', b"", "line 3 is not JSON"),
        (b'{"seq":2,', b'{"seq":1,', "share a `seq`"),
        (b'{"seq":2,', b'{"seq":18446744073709551615,', "too large"),
        (b'"schema_version":1', b'"schema_version":2', "newer bulldogger"),
        (b'"event":"call"', b'"event":"Call"', "line 2: its `event` is malformed"),
        (b'{"value":"10"}', b'{"value":10}', "its `args` is malformed"),
        (b'{"seq":9,', b'{"seq":0.5,', "line 10: its `seq` is malformed"),
        (b'"thread":1', b'"thread":[]', "line 2: its `thread` is malformed"),
        (b'"record"', b'"other"', "not a trace"),
    ],
)
def test_other_damage_is_an_error_and_writes_nothing(trace, tmp_path, old, new, reason):
    (tmp_path / "bad").write_bytes(trace.read_bytes().replace(old, new))
    with pytest.raises(bulldogger.UserError, match=reason):
        bulldogger.trace_to_sqlite(tmp_path / "bad", tmp_path / "db")
    assert os.listdir(tmp_path) == ["bad"]
