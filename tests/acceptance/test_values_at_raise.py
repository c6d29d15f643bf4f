import sys

import pytest

from evidence_files import assert_no_fault, by_name, documents, only, values

AT_RAISE = sys.version_info >= (3, 12)
needs_monitoring = pytest.mark.skipif(not AT_RAISE, reason="3.11 has no cheap hook")

CHANGES = """
import contextlib, copy, pickle, unittest, weakref
from unittest import mock

def drain(rows):
    try:
        raise ValueError(len(rows))
    finally:
        rows.clear()

@contextlib.contextmanager
def emptied(rows):
    try:
        yield
    finally:
        rows.clear()

class Thing: pass

class T(unittest.TestCase):
    def test_callers_too(self):
        rows = ["before"]
        drain(rows)
    def test_except_raise(self):
        state = "before"
        try:
            raise OSError
        except OSError:
            state = "after"
            raise
    def test_generator_manager(self):
        rows = ["before"]
        with emptied(rows):
            self.assertEqual(rows, ["other"])
    def test_comprehension(self):
        [1 / n for n in (2, 1, 0)]
    def test_no_handler(self):
        state = "before"
        with contextlib.suppress(KeyError):
            raise OSError
    def test_never_a_stale_snapshot(self):
        def attempt(n):
            try:
                raise LookupError
            finally:
                n = "after"
        for n in range(200):
            try:
                attempt(n)
            except LookupError:
                if n == 199:
                    raise
    def test_secret_learnt_later(self):
        value = "swordfish" + "99"
        try:
            try:
                raise OSError
            finally:
                password = value
        except OSError as error:
            raise ValueError from error
    def test_passes_as_every_finally_runs_at_the_recursion_limit(self):
        entered = [0]
        def descend():
            entered[0] += 1
            try:
                descend()
            finally:
                entered[0] -= 1
        self.assertRaises(RecursionError, descend)
        self.assertEqual(entered, [0])
    def test_after_a_handler_that_does_not_match(self):
        state = "before"
        try:
            raise OSError
        except KeyError:
            pass
        finally:
            state = "after"
    def test_passes_as_no_mock_is_called(self):
        for target in ("re.search", "re.match", "os.lstat", "builtins.sorted", "builtins.max"):
            with mock.patch(target) as fake, self.assertRaises(ValueError):
                drain([{"b", "a"}, "a long text with a password: in it"])
            fake.assert_not_called()
    def test_passes_as_wrapped_functions_still_pickle(self):
        for function in (unittest.TestCase.run, unittest.TestSuite().run):
            self.assertEqual(pickle.loads(pickle.dumps(copy.deepcopy(function))).__name__, "run")
    def test_rollback_around_a_cause(self):
        def check(rows): raise ValueError
        rows = ["before"]
        try:
            check(rows)
        except ValueError as error:
            rows.clear()
            raise OSError from error
    def test_passes_as_nothing_is_kept_alive(self):
        thing = Thing()
        alive = weakref.ref(thing)
        try:
            try:
                raise KeyError
            finally:
                del thing
        except KeyError:
            self.assertIsNone(alive())
"""


@pytest.fixture(scope="module")
def found(module_project):
    module_project.write("test_changes.py", CHANGES)
    assert_no_fault(module_project.unittest())
    return by_name(documents(module_project))


@needs_monitoring
def test_handlers_do_not_change_the_evidence(found):
    assert values(found["test_callers_too"], 0) == values(found["test_callers_too"], 1)
    assert values(found["test_callers_too"]) == {"rows": "['before']"}
    assert values(found["test_except_raise"]) == {"state": "'before'"}
    assert values(found["test_after_a_handler_that_does_not_match"]) == {"state": "'before'"}
    assert found["test_generator_manager"]["comparison"]["left"] == {"value": "['before']"}


def test_frames_that_ran_a_handler_are_marked_where_we_have_no_snapshot(found):
    for name in ("test_callers_too", "test_except_raise", "test_generator_manager"):
        assert found[name]["frames"][0]["locals_at"] == ("raise" if AT_RAISE else "unwind")
    assert found["test_no_handler"]["frames"][0]["locals_at"] == "raise"


def test_a_value_shared_with_a_frame_that_went_on_is_marked(found):
    assert found["test_rollback_around_a_cause"]["causes"][0]["frames"][0]["locals_at"] == "unwind"


def test_a_comprehension_keeps_its_variable(found):
    assert values(found["test_comprehension"])["n"] == "0"


def test_a_snapshot_never_stands_for_another_exception(found):
    document = found["test_never_a_stale_snapshot"]
    shown = (values(document)["n"], document["frames"][0]["locals_at"])
    assert shown in [("199", "raise"), ("'after'", "unwind")]


def test_a_secret_learnt_after_the_snapshot_is_hidden_in_it(found):
    assert "swordfish" not in str(
        found["test_secret_learnt_later"]["causes"][0]["frames"][0]["locals"]
    )


def test_snapshots_change_no_outcome(found):
    assert [name for name in found if name.startswith("test_passes")] == []


@needs_monitoring
def test_a_handler_that_earlier_tests_went_through_still_gets_its_snapshot(project):
    passing = "    def test_a{}(self): self.assertRaises(ValueError, drain, [])\n"
    suite = CHANGES.partition("    def test_except_raise")[0] + "".join(
        map(passing.format, range(6))
    )
    project.write("test_it.py", suite)
    project.unittest()
    assert values(only(project)) == {"rows": "['before']"}


@needs_monitoring
def test_with_every_other_feature_on(project):
    project.write("test_it.py", EVICTION)
    assert_no_fault(project.unittest(IMPACT=1, AUDIT=1, RECORD=1))
    assert values(only(project))["state"] == "'before'"


def test_a_signal_handlers_exception_gets_through_our_guard(project):
    project.write(
        "alarm.py",
        """
        import signal
        from bulldogger.host.notices import guard
        def ring(number, frame): raise TimeoutError
        signal.signal(signal.SIGALRM, ring)
        with guard("work"):
            signal.raise_signal(signal.SIGALRM)
        """,
    )
    assert project.python("alarm.py").err.endswith("TimeoutError\n")


EVICTION = """
import unittest
def caught(kind):
    state = "before"
    try:
        try:
            raise kind
        finally:
            state = "after"
    except kind as error:
        return error
class T(unittest.TestCase):
    def test_evicted(self):
        first, *others = [caught(kind) for kind in (OSError, KeyError, TypeError)]
        raise first
"""


@needs_monitoring
@pytest.mark.parametrize(
    "ring, state, moment, evicted", [(3, "'before'", "raise", None), (2, "'after'", "unwind", True)]
)
def test_an_evicted_snapshot_is_admitted(project, ring, state, moment, evicted):
    project.write("test_it.py", EVICTION)
    project.unittest(MAX_PENDING=ring)
    document = only(project)
    assert (values(document)["state"], document["frames"][0]["locals_at"]) == (state, moment)
    assert document.get("snapshot_evicted") == evicted


@needs_monitoring
@pytest.mark.parametrize(
    "ring, mode, reason", [(3, "capture_frames", None), (2, "missed", "evicted")]
)
def test_a_snapshot_stands_in_for_a_lost_traceback(project, ring, mode, reason):
    ending = "bulldogger.record_failure(first.with_traceback(None))"
    project.write("test_it.py", "import bulldogger" + EVICTION.replace("raise first", ending))
    project.unittest(MAX_PENDING=ring)
    document = only(project)
    assert (document["capture_mode"], document.get("frames_unavailable_reason")) == (mode, reason)


@needs_monitoring
@pytest.mark.parametrize(
    "tool",
    [
        ["-m", "cProfile", "-o", "profile.out", "-m", "unittest"],
        [
            "-m",
            "pdb",
            "-c",
            "break test_it.py:7",
            "-c",
            "continue",
            "-c",
            "continue",
            "-m",
            "unittest",
        ],
    ],
    ids=["profiler", "debugger"],
)
def test_beside_other_tools(project, tool):
    project.write("test_it.py", EVICTION)
    assert_no_fault(project.python(*tool))
    assert values(documents(project)[0])["state"] == "'before'"
