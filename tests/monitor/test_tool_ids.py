"""Which `sys.monitoring` id we hold, as other tools come and go."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="no sys.monitoring")

PROGRAM = """
    import json, sys
    from sys import monitoring
    from bulldogger.monitor.tool_ids import Tool

    def work(): pass

    before, after = json.loads(sys.argv[1])
    for number in before:
        monitoring.use_tool_id(number, "other")
    starts, losses = [], []
    tool = Tool("nothing is heard", lambda: [work.__code__], lambda: losses.append(1))
    tool.claim()
    tool.register(monitoring.events.PY_START, lambda code, offset: starts.append(1))
    tool.set_local_events(work.__code__, monitoring.events.PY_START)
    for number in after:
        assert monitoring.get_tool(number) is None
        monitoring.use_tool_id(number, "other")
        assert monitoring.get_local_events(number, work.__code__) == 0
    work()
    print(json.dumps([tool.id, len(starts), len(losses)]))
"""


@pytest.mark.parametrize(
    ("taken_before", "taken_after", "ours", "losses"),
    [
        ([], [], 4, 0),
        ([4], [], 5, 0),
        ([4, 5, 3], [], 2, 0),
        ([], [3], 4, 0),
        ([], [4], 5, 0),
        ([5], [4, 3], 2, 0),
        ([0, 1, 2, 3, 4, 5], [], None, 0),
        ([0, 1, 2, 3, 5], [4], None, 1),
    ],
)
def test_we_give_way_and_keep_our_events(project, taken_before, taken_after, ours, losses):
    project.write("program.py", PROGRAM)
    done = project.python("program.py", json.dumps([taken_before, taken_after]), ENABLE=0)
    assert json.loads(done.out) == [ours, 0 if ours is None else 1, losses]
    assert ("so nothing is heard" in done.err) == (ours is None)
