import json

import pytest

from bulldogger.audit.runtime.session_reader import read_sessions
from bulldogger.base.errors import UserError

FRAME = {"path": "app.py", "line": 3, "offset": 4, "function": "main", "app": True}
STALL = {
    "event": "stall_completed",
    "at_ms": 400,
    "id": 1,
    "duration_ms": 300.0,
    "share_ms": 300.0,
    "probed": False,
    "operation": None,
    "called": None,
    "context": "request",
    "test": None,
    "loop": "asyncio",
    "site": FRAME,
    "stack": [FRAME],
}


def read(folder, *records):
    (folder / "audit-1-1.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    return read_sessions(str(folder))


@pytest.mark.parametrize(
    ("change", "sites", "unreadable"),
    [
        ({}, 1, 0),
        ({"event": "stall_started"}, 1, 0),
        ({"a_later_field": 1}, 1, 0),
        ({"event": "a_later_event"}, 0, 0),
        ({"event": ["stall_completed"]}, 0, 1),
        ({"duration_ms": "300"}, 0, 1),
        ({"site": {**FRAME, "function": None}}, 0, 1),
        ({"stack": [{"app": True}]}, 0, 1),
        ({"event": "stall_started", "stack": [7]}, 0, 1),
        ({"other_causes": [{}]}, 0, 1),
    ],
)
def test_an_event_is_read_or_counted_as_unreadable(tmp_path, change, sites, unreadable):
    seen = read(tmp_path, STALL | change)
    assert (len(seen.sites), seen.dropped["unreadable"]) == (sites, unreadable)


def test_a_session_of_a_newer_schema_is_refused(tmp_path):
    with pytest.raises(UserError, match="newer bulldogger"):
        read(tmp_path, {"event": "session_start", "at_ms": 0, "schema_version": 2})
