"""A recorder in one process: turns calls into the lines of a trace.

Lines are put together from text that was encoded beforehand, since this runs for every call.
"""

import sys
from collections.abc import Callable, Mapping
from inspect import CO_COROUTINE
from types import CodeType, FrameType, TracebackType
from typing import Any

import orjson

from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project import Project
from bulldogger.settings import Settings
from bulldogger.trace.code import GENERATOR_FLAGS, function_name, is_function, parameters_of
from bulldogger.trace.entries import HIDDEN_BY_NAME, Entries, to_json
from bulldogger.trace.lanes import Call, Lanes
from bulldogger.trace.rescrub import rescrub_trace
from bulldogger.trace.scope import Scope
from bulldogger.trace.secrets import Secrets, is_labelled_secret, label_of
from bulldogger.trace.stream import Stream
from bulldogger.trace.trace_file import SCHEMA_VERSION
from bulldogger.unpatched import real, timestamp
from bulldogger.values.classes import class_name, printable
from bulldogger.values.exceptions import safe_message
from bulldogger.values.render import Renderer
from bulldogger.version import VERSION

# These only steer loops and generators, and each Python reports different ones.
_PROTOCOL = (StopIteration, StopAsyncIteration, GeneratorExit)
_QUICK_TO_PASS_OVER = 1_000_000
_clock = real.monotonic_ns


class Recorder:
    def __init__(
        self,
        settings: Settings,
        project: Project,
        renderer: Renderer,
        claim_path: Callable[[], str],
    ) -> None:
        self.settings = settings
        self.project = project
        self.renderer = renderer
        self.secrets = Secrets(project, renderer.redactor)
        self.entries = Entries(renderer, in_full=settings.record_full)
        self.lanes = Lanes(self.secrets)
        max_bytes = settings.max_trace_mb * 1_000_000
        self.stream = Stream(claim_path, self._header(max_bytes), max_bytes, self.stop)
        self.began = _clock()
        self.watcher = Watcher(self._choose, wants_raises=True)
        self._scope = Scope(project, settings.record_include, settings.record_exclude)
        self._generation = renderer.redactor.generation  # That of the last pass over the file.
        self._next_pass = 0  # The size from which a checkpoint may pass over it again.

    def start(self, block: FrameType | None = None) -> None:
        """`block` is the running frame that most calls will come from, if there is one."""
        if block is not None:
            _Body(self, block.f_code).started(block, {})
        calls.watch(self.watcher)

    def stop(self) -> None:
        calls.unwatch(self.watcher)

    def close(self) -> None:
        self.stop()
        self._next_pass = 0
        self.stream.settle(self._hide_new_secrets, for_good=True)

    def abandon(self) -> None:
        """In a forked child: the file is the parent's."""
        self.stream.abandon()
        self.stop()

    def checkpoint(self) -> None:
        """Leave the trace as if closed, in case the process is ended without notice."""
        self.stream.settle(self._hide_new_secrets, for_good=False)

    def _hide_new_secrets(self, path: str, size: int) -> None:
        self.secrets.learn_process()
        redactor = self.renderer.redactor
        if redactor.generation != self._generation and size >= self._next_pass:
            self._generation = redactor.generation
            self._next_pass = 2 * size if size > _QUICK_TO_PASS_OVER else 0
            rescrub_trace(path, self.secrets, redactor)

    def _header(self, max_bytes: int) -> bytes:
        settings, scrub = self.settings, self.renderer.redactor.scrub
        limits = {"max_bytes": max_bytes, "max_depth": settings.record_depth}
        return orjson.dumps(
            {
                "schema_version": SCHEMA_VERSION,
                "kind": "record",
                "tool": {"name": "bulldogger", "version": VERSION},
                "started_at": timestamp(),
                "pid": real.getpid(),
                "events": ["call", "return", "raise"],
                "limits": {**limits, "max_value_length": self.renderer.max_length},
                "include": [printable(scrub(pattern)) for pattern in settings.record_include],
                "exclude": [printable(scrub(pattern)) for pattern in settings.record_exclude],
            }
        )

    def _choose(self, frame: FrameType) -> Observer | None:
        code = frame.f_code
        if code.co_name == "<module>" and self.project.owns(code.co_filename):
            return _Body(self, code)
        return _Function(self, code) if is_function(code) and self._scope.covers(frame) else None


class _Body(Observer):
    """Code that is not recorded, but calls much that is. Knowing it spares a walk up the stack."""

    def __init__(self, recorder: Recorder, code: CodeType) -> None:
        self._lanes = recorder.lanes
        self._learn = recorder.secrets.learner_for(code)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        known = self._lanes.running.get(id(frame))
        if known is None or known.code is not frame.f_code:
            parent = self._lanes.parent_of(frame)
            call = Call(frame.f_code, parent.lane, parent.depth, parent.seq, self._learn)
            self._lanes.running[id(frame)] = call

    def returned(self, frame: FrameType, value: Any) -> None:
        self._lanes.running.pop(id(frame), None)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        self._lanes.running.pop(id(frame), None)


class _Function(Observer):
    def __init__(self, recorder: Recorder, code: CodeType) -> None:
        self._recorder = recorder
        self._running = recorder.lanes.running
        self._add = recorder.stream.add
        self._began = recorder.began
        self._max_depth = recorder.settings.record_depth or sys.maxsize
        self._code = code
        self._learn = recorder.secrets.learner_for(code)
        self._is_coroutine = bool(code.co_flags & CO_COROUTINE)

        path, name = printable(recorder.project.relative(code.co_filename)), function_name(code)
        self._name = f"{path}:{name}"
        self._where = f'"method":{to_json(name)},"path":{to_json(path)}'
        kind = '"generator":true,' if code.co_flags & GENERATOR_FLAGS else ""
        self._opening = (
            f'"event":"call",{self._where},"line":{code.co_firstlineno},{kind}'
            f'"id":{to_json(self._name)[:-1]}#'
        )
        self._places: dict[int, str] = {}  # By the instruction's offset.

        names = [name for _, name in parameters_of(code)]
        self._parameters = [
            (name, f"{',' if position else ''}{to_json(name)}:", recorder.entries.encoder(name))
            for position, name in enumerate(names)
        ]
        self._labelled = [(label, name) for name in names if (label := label_of(name, names))]
        self._encode_result = recorder.entries.encoder(code.co_name)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        caller = frame.f_back
        parent = self._running.get(id(caller))
        if (
            parent is None
            or caller is None
            or parent.code is not caller.f_code
            or self._is_coroutine
            or caller.f_code.co_flags & GENERATOR_FLAGS
        ):
            parent = self._recorder.lanes.parent_of(frame)
        elif parent.learn is not None:
            parent.learn(caller)
        lane, depth = parent.lane, parent.depth + 1
        test = lane.thread.test
        test.calls[self._name] = number = test.calls[self._name] + 1
        if depth > self._max_depth:
            parent.omitted += 1
            self._running[id(frame)] = Call(self._code, lane, depth, parent.seq, self._learn)
            return
        if self._labelled:
            args = self._labelled_args(variables)
        else:
            args = ""
            for name, key, encode in self._parameters:
                args = f"{args}{key}{encode(variables[name])}"
        seq = self._add(
            f'{self._opening}{number}","args":{{{args}}},"depth":{depth},"parent":{parent.seq},'
            f'{lane.json},"test":{test.json},"time_ns":{_clock() - self._began}}}'.encode()
        )
        self._running[id(frame)] = Call(self._code, lane, depth, seq, self._learn)

    def returned(self, frame: FrameType, value: Any) -> None:
        call = self._running.pop(id(frame), None)
        if call is not None and self._is_written(call, frame):
            self._write("return", frame, call, f'"return":{self._encode_result(value)}')

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        call = self._running.get(id(frame))
        if call is None or issubclass(type(error), _PROTOCOL):
            return
        if self._is_news(call, frame, trace) and self._is_written(call, frame):
            self._write("raise", frame, call, self._exception(error))

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        call = self._running.pop(id(frame), None)
        # Some Pythons do not resume a generator to close it, so its end is left out on all.
        is_closed = type(error) is GeneratorExit and self._code.co_flags & GENERATOR_FLAGS
        if call is not None and not is_closed and self._is_written(call, frame):
            self._write("return", frame, call, f'"raised":true,{self._exception(error)}')

    def _is_written(self, call: Call, frame: FrameType) -> bool:
        if self._learn is not None:
            self._learn(frame)
        return call.code is self._code and call.depth <= self._max_depth

    def _is_news(self, call: Call, frame: FrameType, trace: TracebackType | None) -> bool:
        """An exception is written once, in the first recorded call that it meets."""
        chosen = self._recorder.watcher.chosen
        while trace is not None and (trace := trace.tb_next) is not None:
            is_recorded = type(chosen.get(id(trace.tb_frame.f_code))) is _Function
            if trace.tb_frame is frame or (is_recorded and call.depth < self._max_depth):
                return False
        return True

    def _write(self, event: str, frame: FrameType, call: Call, outcome: str) -> None:
        place = self._places.get(frame.f_lasti)
        if place is None:
            line = frame.f_lineno or self._code.co_firstlineno
            place = self._places[frame.f_lasti] = f'{self._where},"line":{line}'
        if call.omitted and event == "return":
            outcome += f',"calls_omitted":{call.omitted}'
        lane = call.lane
        self._add(
            f'"event":"{event}",{place},{outcome},"depth":{call.depth},"call":{call.seq},{lane.json},'
            f'"test":{lane.thread.test.json},"time_ns":{_clock() - self._began}}}'.encode()
        )

    def _labelled_args(self, variables: Mapping[str, Any]) -> str:
        redactor = self._recorder.renderer.redactor
        hidden = [
            name
            for label, name in self._labelled
            if is_labelled_secret(redactor, variables[label], variables[name])
        ]
        return "".join(
            key + (HIDDEN_BY_NAME if name in hidden else encode(variables[name]))
            for name, key, encode in self._parameters
        )

    def _exception(self, error: BaseException) -> str:
        message = safe_message(error, self._recorder.renderer)
        return f'"exception":{to_json({"class": class_name(type(error)), "message": message})}'
