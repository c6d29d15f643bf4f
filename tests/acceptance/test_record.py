"""Traces hold the same events on every Python."""

import json

import pytest

from evidence_files import validator
from sandbox import Sandbox

PROGRAM = """
    import asyncio, contextlib, threading

    def leaf(x): return x
    def fail(text): raise KeyError(text)
    def passes_on(): fail("deep")
    def swallows():
        try:
            raise ValueError("own")
        except ValueError:
            return None

    def tidies_up():
        try:
            fail("first")
        finally:
            with contextlib.suppress(OSError):
                raise OSError("second")

    def again(): raise
    def comprehends(): return [leaf(x) for x in (1,)] + list(leaf(x) for x in (2,))

    def catches_at_yield():
        while True:
            try:
                yield
            except KeyError:
                pass

    def locked():
        with contextlib.nullcontext():
            yield

    async def step(n):
        await asyncio.sleep(0)
        return leaf(n)

    async def job(n): return await step(n)

    async def cancelled():
        try:
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0)

    async def loop():
        task = asyncio.ensure_future(cancelled())
        await asyncio.gather(job("a"), job("b"))
        task.cancel()
        await asyncio.wait([task])

    def exceptions():
        for function in (passes_on, swallows, tidies_up):
            try:
                function()
            except KeyError:
                with contextlib.suppress(KeyError):
                    again()

    def generators():
        for generator in (catches_at_yield(), locked()):
            next(generator)
            with contextlib.suppress(KeyError):
                generator.throw(KeyError("thrown"))

    def threads():
        thread = threading.Thread(target=comprehends)
        thread.start()
        thread.join()

    exceptions(), generators(), threads(), asyncio.run(loop())
"""


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("record").resolve())
    project.write("program.py", PROGRAM)
    done = project.python("program.py", ENABLE=0, RECORD=1)
    path = project.runs()[0] / "trace-001.jsonl"
    assert (done.code, done.err) == (0, f"bulldogger trace: {path}\n")
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    for line in lines:
        validator("trace").validate(line)
    assert [line["seq"] for line in lines[1:]] == list(range(1, len(lines)))
    return lines[1:]


def told(events):
    for event in events:
        detail = event.get("exception", {}).get("message", event.get("return", {}).get("value"))
        kind = "unwind" if event.get("raised") else event["event"]
        yield f"{event['depth']} {kind} {event['method']} {detail or ''}".strip()


def during(events, method):
    first, last = (at for at, event in enumerate(events) if event["method"] == method)
    return events[first + 1 : last]


def test_an_exception_is_raised_once_and_unwinds_each_call(events):
    assert list(told(during(events, "exceptions"))) == [
        *("2 call passes_on", "3 call fail", "3 raise fail deep", "3 unwind fail deep"),
        *("2 unwind passes_on deep", "2 call again", "2 unwind again deep"),
        *("2 call swallows", "2 raise swallows own", "2 return swallows None"),
        *("2 call tidies_up", "3 call fail", "3 raise fail first", "3 unwind fail first"),
        *("2 raise tidies_up second", "2 unwind tidies_up first"),
        *("2 call again", "2 unwind again first"),
    ]


def test_a_yield_is_no_return_even_after_a_throw(events):
    assert list(told(during(events, "generators"))) == [
        *("2 call catches_at_yield", "2 raise catches_at_yield thrown"),
        *("2 call locked", "2 raise locked thrown", "2 unwind locked thrown"),
    ]


def test_a_thread_has_its_own_depth_and_comprehensions_are_no_calls(events):
    inside = during(events, "threads")
    assert {event["thread"] for event in inside} == {2}
    assert list(told(inside)) == [
        *("1 call comprehends", "2 call leaf", "2 return leaf 1", "2 call leaf", "2 return leaf 2"),
        "1 return comprehends [1, 2]",
    ]
    assert [event["id"] for event in inside if "id" in event][1:] == [
        "program.py:leaf#1",
        "program.py:leaf#2",
    ]


def test_each_task_has_its_own_depth(events):
    by_task = {}
    for event in during(events, "loop"):
        by_task.setdefault(event["task"], []).append(event)
    cancelled, *jobs = by_task.values()
    assert [list(told(job)) for job in jobs] == [
        [
            *("1 call job", "2 call step", "3 call leaf"),
            *(f"3 return leaf {n!r}", f"2 return step {n!r}", f"1 return job {n!r}"),
        ]
        for n in "ab"
    ]
    assert list(told(cancelled)) == ["1 call cancelled", "1 raise cancelled", "1 unwind cancelled"]
    assert cancelled[-1]["exception"]["class"] == "CancelledError"


def test_a_return_names_its_call_and_its_line(events):
    call, _, end = (event for event in events if event["method"] == "swallows")
    assert (call["line"], end["line"], end["call"]) == (6, 10, call["seq"])


def test_recording_goes_on_after_the_recursion_limit_and_under_mocks(project):
    project.write(
        "program.py",
        """
        import contextlib
        from unittest import mock

        def descend(n): descend(n + 1)
        def after(): pass

        with contextlib.suppress(RecursionError):
            descend(0)
        with mock.patch("os.write"), mock.patch("os.open"), mock.patch("mmap.mmap"):
            for _ in range(3000):
                after()
        """,
    )
    done = project.python("program.py", RECORD=1)
    path = project.runs()[0] / "trace-001.jsonl"
    assert done.err == f"bulldogger trace: {path}\n"
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert [line["depth"] for line in lines if line.get("method") == "after"] == [1] * 6000
