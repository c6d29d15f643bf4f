"""The runtime audit of one process, from its start to its end, through forks and faults."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable
from types import ModuleType

from bulldogger.audit.runtime import contexts, thread_locals
from bulldogger.audit.runtime.attribution import Attribution
from bulldogger.audit.runtime.coroutines import CoroutineLog
from bulldogger.audit.runtime.loops import RunningLoop, RunningLoops
from bulldogger.audit.runtime.probes import OperationTimer
from bulldogger.audit.runtime.session_writer import BLOCKED, SessionWriter, saw_blocking
from bulldogger.audit.runtime.stacks import StackReader
from bulldogger.audit.runtime.watchdog import StallWatchdog, WatchdogCallbacks
from bulldogger.host import notices
from bulldogger.host.builtin import Builtin, observed
from bulldogger.host.patching import Patcher
from bulldogger.host.ticker import pause_for_forks
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Attachments, Failure, Listener, Outcome, Test
from bulldogger.runners.hub import Hub

_MOST_STALLS_IN_EVIDENCE = 20
_SECONDS_BETWEEN_FLUSHES = 1.0


class AuditListener(Listener):
    """Passes the hub's events to the audit of the present run."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._audit: ProcessAudit | None = None

    def run_started(self, run: RunFolder) -> None:
        if self._hub.active:
            self._audit = ProcessAudit(self._hub, run)
            self._audit.start()

    def test_started(self, test: Test) -> None:
        if self._audit:
            self._audit.begin_test(self._hub.id_of(test).shown or "<test>")

    def test_failed(self, failure: Failure, attachments: Attachments) -> None:
        if self._audit:
            attachments.update(self._audit.stalls_of_test())

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        if self._audit:
            self._audit.end_test()

    def forked(self) -> None:
        if self._audit:
            self._audit.forked()

    def exiting(self, status: int | None) -> None:
        if self._audit:
            self._audit.stop()

    def run_finished(self, run: RunFolder) -> None:
        if self._audit:
            self._audit.stop()
            self._audit = None
            if run.owned and saw_blocking(run.path):
                notices.say(f"bulldogger: {BLOCKED}")


class _SwitchOffGuard(notices.guard):
    """After one fault of ours, nothing that the audit sees can be trusted."""

    def __init__(self, switch_off: Callable[[], None]) -> None:
        super().__init__("audit this process, so its audit is off")
        self._switch_off = switch_off

    def report(self, error: Exception) -> None:
        if type(error) is not RecursionError:  # The host has used up the stack: no fault of ours.
            super().report(error)
            self._switch_off()


class ProcessAudit:
    def __init__(self, hub: Hub, run: RunFolder) -> None:
        settings = hub.settings
        self._hub = hub
        self._threshold_ms = settings.audit_stall_ms
        self._is_on = True
        self._guard = guard = _SwitchOffGuard(self._switch_off)
        self._patcher = Patcher(guard)
        self._writer = writer = SessionWriter(run, settings)
        stacks = StackReader(hub.project, settings.max_frames)
        self._attribution = attribution = Attribution(stacks)
        self._loops = RunningLoops(guard, self._loop_started, self._loop_stopped)
        self._timer = OperationTimer(self._loops.by_thread, writer, attribution, guard)
        self._coroutines = CoroutineLog(stacks, writer, guard)
        callbacks = WatchdogCallbacks(self._keep_stall, self._write_counts, self._loops.forget)
        self._watchdog = StallWatchdog(
            (self._threshold_ms or 0) / 1000, writer, attribution, guard, callbacks
        )
        self._states: dict[str, str] = {}  # Of the watchdog, by kind of loop.
        self._stalls: deque[Json] = deque(maxlen=_MOST_STALLS_IN_EVIDENCE)
        self._stalls_in_test = 0
        self._flush_due = 0.0

    def start(self) -> None:
        with self._guard:
            self._writer.begin()
            self._writer.flush()
            self._loops.install(self._patcher)
            self._timer.install(self._patcher)
            thread_locals.install(self._patcher, self._timer, self._attribution.stacks)
            contexts.install(self._patcher)
            self._coroutines.install(lambda: self._write_states(self._states))
            self._watchdog.install(self._patcher)
            self._patcher.on_import("signal", self._watch_sigterm)
            self._hub.watch_exit()
            pause_for_forks(self._pause, self._resume)

    def stop(self) -> None:
        if self._is_on:
            with self._guard:
                self._watchdog.close()
                self._write_counts(is_last=True)
                self._writer.end(self._state())
                self._undo()

    def begin_test(self, name: str) -> None:
        self._attribution.tests[real.get_ident()] = name
        if len(self._attribution.tests) == 1:
            self._stalls.clear()
            self._stalls_in_test = 0

    def end_test(self) -> None:
        self._attribution.tests.pop(real.get_ident(), None)

    def stalls_of_test(self) -> Json:
        """Fields for the evidence of the running test. With no watchdog there are none."""
        if not (self._is_on and self._threshold_ms):
            return {}
        test = self._attribution.test_on(real.get_ident())
        unfinished = self._watchdog.unfinished()
        seen = {stall["id"]: stall for stall in [*unfinished, *self._stalls.copy()]}
        fields: Json = {"stalls": [seen[id] for id in sorted(seen) if seen[id]["test"] == test]}
        if (omitted := self._stalls_in_test - len(self._stalls)) > 0:
            fields["stalls_omitted"] = omitted
        return fields

    def _keep_stall(self, stall: Json) -> None:
        self._stalls.append(stall)
        self._stalls_in_test += 1

    def _loop_started(self, loop: RunningLoop) -> None:
        self._coroutines.start()
        state = "unsupported" if type(loop) is RunningLoop else "active"
        state = state if self._threshold_ms else "disabled"
        if loop.kind not in self._states:
            self._states[loop.kind] = state
            self._write_states([loop.kind])
        if state == "active":
            self._watchdog.watch(loop)

    def _write_states(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            fields = {"state": self._states[kind], "loop": kind, "threshold_ms": self._threshold_ms}
            self._writer.state("watchdog", fields | {"counts_coroutines": self._coroutines.is_on})
        self._writer.flush()

    def _loop_stopped(self, loop: RunningLoop) -> None:
        self._watchdog.release(loop)
        self._write_counts()
        self._writer.flush()

    def _state(self) -> str:
        if not self._threshold_ms:
            return "disabled"
        return min(self._states.values(), default="absent")  # "active" beats "unsupported".

    def _write_counts(self, *, is_last: bool = False) -> None:
        """Record the counts that wait in memory, so that a process that is killed loses little."""
        is_due = is_last or real.monotonic() > self._flush_due
        self._coroutines.flush(thorough=is_due and bool(self._states))
        if is_due:
            self._flush_due = real.monotonic() + _SECONDS_BETWEEN_FLUSHES
            if is_last or self._writer.has_room_for_operations:
                self._timer.flush()
            if not is_last:
                self._writer.note_drops()

    def _watch_sigterm(self, signal: ModuleType) -> None:
        """uvicorn raises a SIGTERM again once it has shut down, which skips `atexit`."""

        def on_raise(numbers: tuple[int, ...]) -> None:
            with self._guard:
                if numbers == (signal.SIGTERM,) and signal.getsignal(*numbers) == signal.SIG_DFL:
                    # A test that dies is for the evidence to report, from what it has left.
                    finish = self.stop if self._hub.test else self._hub.finish_run
                    finish()

        if hasattr(signal, "raise_signal"):  # The project may have a module of this name.
            call = observed(signal.raise_signal, on_raise)
            self._patcher.replace(signal, "raise_signal", Builtin(signal, "raise_signal", call))

    def _pause(self) -> None:
        with self._guard:
            if self._is_on:  # This hook outlasts the audit, and `forked` no longer frees its locks.
                self._watchdog.pause()

    def _resume(self) -> None:
        with self._guard:
            if self._is_on:
                self._watchdog.resume()

    def forked(self) -> None:
        with self._guard:
            self._watchdog.reset()
            if self._is_on:
                self._writer.reset()
                self._timer.reset()
                self._states.clear()
                self._loops.forked()

    def _switch_off(self) -> None:
        if self._is_on:
            self._is_on = False
            for step in (self._watchdog.close, self._undo, self._writer.abandon):
                with contextlib.suppress(Exception):  # The fault may well strike again.
                    step()

    def _undo(self) -> None:
        self._is_on = False
        self._loops.close()
        self._patcher.undo()
        self._coroutines.close()
