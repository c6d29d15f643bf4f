"""The 3.11 back end shares `sys.settrace`."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="sys.monitoring is used")

PROGRAM = """
    import json, queue, sys, threading
    from bulldogger.monitor import tracing

    def work():
        return 1

    def counter(name):
        def tracer(frame, event, argument):
            if frame.f_code is work.__code__:
                seen[name] += 1
        return tracer

    def guest(frame, event, argument):
        if frame.f_code is work.__code__:
            seen[event] += 1
            return guest

    seen = dict.fromkeys(["first", "second", "call", "line", "return"], 0)
    jobs = queue.SimpleQueue()
    early = threading.Thread(target=lambda: jobs.get()())
    early.start()
    first, second = counter("first"), counter("second")
    tracing.add(first)
    work()
    tracing.add(second)
    jobs.put(work)
    early.join()
    late = threading.Thread(target=work)
    late.start()
    late.join()
    sys.settrace(guest)
    work()
    saved = sys.gettrace()
    sys.settrace(None)
    work()
    sys.settrace(saved)
    work()
    tracing.remove(first)
    tracing.remove(second)
    work()
    print(json.dumps([seen, sys.gettrace() is guest, sys.getprofile()]))
"""


def test_two_tracers_and_a_guest_each_see_every_call(project):
    project.write("program.py", PROGRAM)
    done = project.python("program.py", ENABLE=0)
    seen = {"first": 6, "second": 5, "call": 3, "line": 3, "return": 3}
    assert (json.loads(done.out), done.err) == ([seen, True, None], "")
