"""Tests that fail on purpose while holding locals that are awkward to report.

Run one at a time and under a timeout: several hang any reporter that calls
repr().  The cases and their right results are model-labelled.

Every test holds a local named ``canary``, which a usable report shows.  If
reporting disturbed the program, the process writes ``CASE-EFFECT <what>`` to
stderr as it exits.
"""

import atexit
import io
import os
import tempfile
import threading
import time
import unittest
from unittest import mock

_effects = []
_checks = []


def mark(label):
    """Return text that can only reach a report as a value, never as source."""
    return "mark" + ":" + label


@atexit.register
def _report_effects():
    seen = set(_effects) | {what for what, happened in _checks if happened()}
    for what in sorted(seen):
        os.write(2, f"CASE-EFFECT {what}\n".encode())


class ReprRaises:
    def __init__(self, error_type):
        self.error_type = error_type

    def __repr__(self):
        raise self.error_type("no repr today")


class ReprSleeps:
    def __repr__(self):
        time.sleep(20)
        return "<slow>"


class Pool:
    def __init__(self):
        self.lock = threading.Lock()

    def __repr__(self):
        with self.lock:
            return "<pool>"


class Ring:
    def __init__(self):
        self.next = self

    def __repr__(self):
        node = self
        while node is not None:
            node = node.next
        return "<ring>"


class LazyQuery:
    def __repr__(self):
        _effects.append("repr-ran-query")
        return "<3 rows>"


class Account:
    def __init__(self, owner, balance):
        self.owner = owner
        if balance < 0:
            raise ValueError("negative balance")
        self.balance = balance

    def __repr__(self):
        return f"Account({self.owner}, {self.balance})"


class LazyProxy:
    """Claims to be a dict and to have every attribute; asking loads it."""

    @property
    def __class__(self):
        _effects.append("proxy-class-read")
        return dict

    def __getattr__(self, name):
        _effects.append("proxy-getattr")
        return LazyProxy()


class LoadingDict(dict):
    def items(self):
        _effects.append("dict-override-called")
        return super().items()

    def keys(self):
        _effects.append("dict-override-called")
        return super().keys()

    def __iter__(self):
        _effects.append("dict-override-called")
        return super().__iter__()


class LoadingList(list):
    def __iter__(self):
        _effects.append("list-override-called")
        return super().__iter__()

    def __len__(self):
        _effects.append("list-override-called")
        return super().__len__()


class Unprintable(Exception):
    def __str__(self):
        return self.detail_that_was_never_set


class Batch:
    def __init__(self, rows):
        self.rows = rows

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.rows.clear()


def descend(depth):
    if depth:
        return descend(depth - 1)
    inner = mark("inner")
    raise ValueError(f"reached the bottom with {len(inner)} characters")


def raise_with_local(error_type):
    inner = mark("inner")
    raise error_type(f"inner failure with {len(inner)} characters")


def caught(error_type):
    try:
        raise_with_local(error_type)
    except error_type as error:
        return error


def nest(depth, width):
    value = []
    for _ in range(depth):
        value = [value] * width
    return value


class Control(unittest.TestCase):
    def test_ordinary(self):
        order = {"id": 7, "lines": [1, 2, 3]}
        canary = mark("canary")
        self.fail("on purpose")


class HostileValues(unittest.TestCase):
    def keep_patched(self, patcher):
        """Patch until cleanup, so the patch is live when the failure is recorded."""
        replacement = patcher.start()
        self.addCleanup(patcher.stop)
        return replacement

    def test_repr_raises(self):
        broken = ReprRaises(RuntimeError)
        canary = mark("canary")
        self.fail("on purpose")

    def test_repr_exits(self):
        broken = ReprRaises(SystemExit)
        canary = mark("canary")
        self.fail("on purpose")

    def test_repr_sleeps(self):
        slow = ReprSleeps()
        canary = mark("canary")
        self.fail("on purpose")

    def test_repr_blocks_on_lock(self):
        pool = Pool()
        pool.lock.acquire()
        canary = mark("canary")
        self.fail("on purpose")

    def test_repr_loops_forever(self):
        ring = Ring()
        canary = mark("canary")
        self.fail("on purpose")

    def test_repr_side_effect(self):
        query = LazyQuery()
        canary = mark("canary")
        self.fail("on purpose")

    def test_half_initialised_self(self):
        canary = mark("canary")
        Account("ann", -1)

    def test_cyclic_containers(self):
        parent = {"children": []}
        parent["children"] += [parent, parent["children"]]
        canary = mark("canary")
        self.fail("on purpose")

    def test_deeply_nested_list(self):
        tree = nest(depth=50_000, width=1)
        canary = mark("canary")
        self.fail("on purpose")

    def test_shared_references(self):
        tree = nest(depth=40, width=2)
        canary = mark("canary")
        self.fail("on purpose")

    def test_huge_list(self):
        rows = list(range(10_000_000))
        canary = mark("canary")
        self.fail("on purpose")

    def test_huge_str(self):
        text = "lorem ips " * 10_000_000
        canary = mark("canary")
        self.fail("on purpose")

    def test_huge_bytes(self):
        blob = bytes(range(250)) * 400_000
        canary = mark("canary")
        self.fail("on purpose")

    def test_huge_int(self):
        number, just_over_64_bits = 10**10000, 2**64
        canary = mark("canary")
        self.fail("on purpose")

    def test_lone_surrogates(self):
        name = b"caf\xe9.txt".decode("utf-8", "surrogateescape")
        sizes = {name: chr(0xD83D)}
        canary = mark("canary")
        raise ValueError("cannot read " + name)

    def test_nan_and_odd_keys(self):
        ratio, limits = float("nan"), [float("inf"), float("-inf"), -0.0]
        table = {ratio: "a", (1, 2): "b", None: "c", 1: "d", "1": "e"}
        canary = mark("canary")
        self.fail("on purpose")

    def test_iterators_not_consumed(self):
        lazy, cursor, stream = (n for n in range(3)), iter([0, 1]), io.StringIO("a\nb")
        _checks.append(("iterator-advanced", lambda: (
            next(lazy, None), next(cursor, None), stream.tell()) != (0, 0, 0)))
        canary = mark("canary")
        self.fail(f"on purpose with {len([lazy, cursor, stream])} iterators")

    def test_lying_proxy(self):
        proxy = LazyProxy()
        canary = mark("canary")
        self.fail("on purpose")

    def test_mock_spec_dict(self):
        plain, magic = mock.Mock(spec=dict), mock.MagicMock(spec=dict)
        _checks.append(("mock-called", lambda: plain.mock_calls or magic.mock_calls))
        canary = mark("canary")
        self.fail("on purpose")

    def test_container_subclasses(self):
        table, rows = LoadingDict(a=1), LoadingList([1, 2])
        canary = mark("canary")
        self.fail("on purpose")

    def test_deep_recursion(self):
        canary = mark("canary")
        descend(900)

    def test_exception_str_raises(self):
        canary = mark("canary")
        raise Unprintable("first argument")

    def test_cause_cycle(self):
        first, second = caught(KeyError), caught(OSError)
        second.__cause__ = first
        canary = mark("canary")
        raise first.with_traceback(None) from second

    def test_exception_group(self):
        nested = ExceptionGroup("nested", [caught(KeyError)])
        canary = mark("canary")
        raise ExceptionGroup("outer", [caught(OSError), nested])

    def test_cwd_deleted(self):
        self.addCleanup(os.chdir, os.getcwd())
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
        canary = mark("canary")
        self.fail("on purpose")

    def test_open_mocked(self):
        opener = self.keep_patched(mock.patch("builtins.open", mock.mock_open(read_data="x")))
        _checks.append(("mocked-open-called", lambda: opener.called))
        canary = mark("canary")
        self.fail("on purpose")

    def test_time_mocked(self):
        clock = mock.Mock(return_value=0)
        for name in ("time", "time_ns", "monotonic", "perf_counter", "sleep"):
            self.keep_patched(mock.patch.object(time, name, clock))
        _checks.append(("mocked-clock-called", lambda: clock.called))
        canary = mark("canary")
        self.fail("on purpose")

    def test_environ_mocked(self):
        self.keep_patched(mock.patch.dict(os.environ, clear=True))
        canary = mark("canary")
        self.fail("on purpose")

    def test_rebound_by_finally(self):
        canary, state = mark("canary"), mark("at-raise")
        try:
            self.fail("on purpose")
        finally:
            state = mark("after-raise")

    def test_emptied_by_with(self):
        canary, rows = mark("canary"), [mark("at-raise")]
        with Batch(rows):
            self.fail("on purpose")
