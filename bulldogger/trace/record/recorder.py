"""Write each call of the chosen functions to one process's trace.

This runs at every call, and building a dict for each event would cost several times as much as the
rest. So what is the same in all of a function's events is encoded once, and an event is one `%`:

    "event":"call","method":"total","path":"shop.py","line":3,"id":"shop.py:total    <- once
    #2","args":{"price":{"value":"10"}},"depth":1,…                                   <- each call
"""

import sys
from collections.abc import Callable, Mapping
from inspect import CO_COROUTINE
from types import CodeType, FrameType, TracebackType
from typing import Any

from orjson import dumps

from bulldogger.base.terminal import printable
from bulldogger.base.version import VERSION
from bulldogger.host.unpatched import real, timestamp
from bulldogger.model.trace import SCHEMA_VERSION, TraceHeader
from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.trace.code import GENERATOR_FLAGS, function_id, function_name, is_function, path_of
from bulldogger.trace.record.encode import HIDDEN_BY_NAME, EntryEncoder
from bulldogger.trace.record.filter import CallFilter
from bulldogger.trace.record.rescrub import Rescrubber
from bulldogger.trace.record.stacks import CallStacks, RunningCall
from bulldogger.trace.record.stream import LineStream
from bulldogger.trace.secrets import (
    CallSecrets,
    is_getter,
    is_labelled_secret,
    learn_from_getter,
    screened_parameters,
)
from bulldogger.values.render import Renderer

_CONTEXT = b'%b,"test":%b,"time_ns":%d}'
_CALL = b'%b#%d","args":{%b},"depth":%d,"parent":%b,' + _CONTEXT
_RETURN = b'"event":"return",%b,"return":%b,"depth":%d,"call":%d,' + _CONTEXT
_UNWIND = b'"event":"return",%b,"raised":true,"exception":%b,"depth":%d,"call":%d,' + _CONTEXT
_RAISE = b'"event":"raise",%b,"exception":%b,"depth":%d,"call":%d,' + _CONTEXT

# These only steer loops and generators, and each Python reports different ones.
_PROTOCOL = (StopIteration, StopAsyncIteration, GeneratorExit)


class TraceRecorder:
    """Opens and closes the trace, and holds what the writers of all functions share."""

    def __init__(
        self,
        settings: Settings,
        project: Project,
        renderer: Renderer,
        claim_path: Callable[[], str],
        *,
        is_rerun: bool = False,  # For `why`, which wants each call's line, and a quick answer.
    ) -> None:
        self.project = project
        self.redactor = renderer.redactor
        self.is_rerun = is_rerun
        self.max_depth = settings.record_depth or sys.maxsize
        self.secrets = CallSecrets(project, self.redactor)
        self.secrets.learn_modules()
        self.stacks = CallStacks(self.secrets)
        header = _header(settings, renderer)
        self.stream = LineStream(
            claim_path, dumps(header), header["limits"]["max_bytes"], self.stop
        )
        self.rescrubber = Rescrubber(self.stream, self.stacks, self.redactor)
        self.entries = EntryEncoder(renderer, in_full=settings.record_full, is_hurried=is_rerun)
        self.watcher = Watcher(self._choose, wants_raises=True)
        self.began_ns = real.monotonic_ns()
        self._filter = CallFilter(project, settings.record_include, settings.record_exclude)

    def start(self, block: FrameType | None = None) -> None:
        """`block` is the running frame that most calls will come from, if there is one."""
        if block is not None:
            _Body(self, block.f_code).started(block, {})
        calls.watch(self.watcher)

    def stop(self) -> None:
        calls.unwatch(self.watcher)

    def close(self) -> None:
        self.stop()
        self.secrets.learn_process()
        self.rescrubber.close()

    def abandon(self) -> None:
        """In a forked child: the file is the parent's."""
        self.stream.abandon()
        self.stop()

    def checkpoint(self) -> None:
        self.secrets.learn_process()
        self.rescrubber.checkpoint()

    def _choose(self, frame: FrameType) -> Observer | None:
        code = frame.f_code
        if code.co_name == "<module>" and self.project.owns(code.co_filename):
            return _Body(self, code)
        is_recorded = is_function(code) and self._filter.covers(frame)
        return _CallWriter(code, self) if is_recorded else None


def _header(settings: Settings, renderer: Renderer) -> TraceHeader:
    scrub = renderer.redactor.scrub
    return {
        "schema_version": SCHEMA_VERSION,
        "kind": "record",
        "tool": {"name": "bulldogger", "version": VERSION},
        "started_at": timestamp(),
        "pid": real.getpid(),
        "events": ["call", "return", "raise"],
        "limits": {
            "max_bytes": settings.max_trace_mb * 1_000_000,
            "max_depth": settings.record_depth,
            "max_value_length": renderer.max_length,
        },
        "include": [printable(scrub(pattern)) for pattern in settings.record_include],
        "exclude": [printable(scrub(pattern)) for pattern in settings.record_exclude],
    }


class _CallWriter(Observer):
    """For one function. A call at depth 0 began before the trace; one too deep is left out."""

    def __init__(self, code: CodeType, recorder: TraceRecorder) -> None:
        self._recorder = recorder
        self._running = recorder.stacks.running
        self._add = recorder.stream.add
        self._redactor = recorder.redactor
        self._rescrubber = recorder.rescrubber
        self._clock = real.monotonic_ns
        self._began = recorder.began_ns
        self._max_depth = recorder.max_depth
        self._call_lines = recorder.is_rerun
        self._code = code
        self._learn = recorder.secrets.learner_for(code, is_recorded=True)
        self._is_getter = is_getter(code)
        self._is_coroutine = bool(code.co_flags & CO_COROUTINE)
        self._is_generator = bool(code.co_flags & GENERATOR_FLAGS)

        self._name = function_id(code, recorder.project)
        path = path_of(code, recorder.project)
        self._where = b'"method":%b,"path":%b' % (dumps(function_name(code)), dumps(path))
        kind = b'"generator":true,' if self._is_generator else b""
        self._opening = b'"event":"call",%b,"line":%d,%b"id":%b' % (
            self._where,
            code.co_firstlineno,
            kind,
            dumps(self._name)[:-1],
        )
        self._places: dict[int, bytes] = {}  # By the instruction's offset.

        parameters, encoder = screened_parameters(code, recorder.redactor), recorder.entries.encoder
        self._parameters = [
            (name, b"%b%b:" % (b"," if position else b"", dumps(name)), encoder(judged_by))
            for position, (name, judged_by, _) in enumerate(parameters)
        ]
        self._labelled = [(label, name) for name, _, label in parameters if label]
        self._encode_result = encoder(code.co_name)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        caller: Any = frame.f_back
        parent = self._running.get(id(caller))
        if (
            parent is None
            or parent.code is not caller.f_code
            or parent.is_generator
            or self._is_coroutine
        ):
            parent = self._recorder.stacks.parent_of(frame)
        elif parent.learn is not None:
            parent.learn(caller)
        stack, depth = parent.stack, parent.depth + 1
        test = stack.thread.test
        test.calls[self._name] = number = test.calls[self._name] + 1
        if depth > self._max_depth:
            parent.omitted += 1
            seq = parent.seq
        else:
            hidden = self._hidden_by_label(variables) if self._labelled else ()
            args = b""
            for name, key, encode in self._parameters:
                args += key + (HIDDEN_BY_NAME if name in hidden else encode(variables[name]))
            above = dumps(parent.seq)
            if self._call_lines and parent.seq is not None:
                above += self._from_line(caller)
            now = self._clock() - self._began
            seq = self._add(
                _CALL % (self._opening, number, args, depth, above, stack.json, test.json, now)
            )
        self._running[id(frame)] = RunningCall(
            self._code, stack, depth, seq, self._learn, self._is_generator
        )
        if self._redactor.generation != self._rescrubber.generation:
            self._rescrubber.catch_up()

    def returned(self, frame: FrameType, value: Any) -> None:
        if self._learn is not None:
            self._learn(frame)
        if self._is_getter:
            learn_from_getter(self._redactor, frame, value)
        call = self._running.pop(id(frame), None)
        if call is not None and call.code is self._code and 0 < call.depth <= self._max_depth:
            self._write(_RETURN, frame, call, self._encode_result(value))

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        call = self._running.get(id(frame))
        if call is None or call.code is not self._code or issubclass(type(error), _PROTOCOL):
            return
        if self._learn is not None:
            self._learn(frame)
        if 0 < call.depth <= self._max_depth and self._is_news(call, frame, trace):
            self._write(_RAISE, frame, call, self._recorder.entries.exception(error))

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        call = self._running.pop(id(frame), None)
        if self._is_generator and type(error) is GeneratorExit:
            return  # Some Pythons do not resume a generator to close it, so none shows its end.
        if call is not None and call.code is self._code and 0 < call.depth <= self._max_depth:
            self._write(_UNWIND, frame, call, self._recorder.entries.exception(error))

    def _from_line(self, frame: FrameType | None) -> bytes:
        while frame is not None:
            call = self._running.get(id(frame))
            if call is not None and call.code is frame.f_code and call.code.co_name != "<module>":
                return b',"from_line":%d' % (frame.f_lineno or 0)
            frame = frame.f_back
        return b""

    def _is_news(self, call: RunningCall, frame: FrameType, trace: TracebackType | None) -> bool:
        """An exception is written once, in the first recorded call that it meets."""
        chosen = self._recorder.watcher.chosen
        while trace is not None and (trace := trace.tb_next) is not None:
            is_recorded = type(chosen.get(id(trace.tb_frame.f_code))) is _CallWriter
            if trace.tb_frame is frame or (is_recorded and call.depth < self._max_depth):
                return False
        return True

    def _write(self, layout: bytes, frame: FrameType, call: RunningCall, outcome: bytes) -> None:
        place = self._places.get(frame.f_lasti)
        if place is None:
            line = frame.f_lineno or self._code.co_firstlineno
            place = self._places[frame.f_lasti] = b'%b,"line":%d' % (self._where, line)
        if call.omitted and layout is not _RAISE:
            outcome += b',"calls_omitted":%d' % call.omitted
        stack, now = call.stack, self._clock() - self._began
        self._add(
            layout % (place, outcome, call.depth, call.seq, stack.json, stack.thread.test.json, now)
        )
        if self._redactor.generation != self._rescrubber.generation:
            self._rescrubber.catch_up()

    def _hidden_by_label(self, variables: Mapping[str, Any]) -> list[str]:
        return [
            name
            for label, name in self._labelled
            if is_labelled_secret(self._redactor, variables[label], variables[name])
        ]


class _Body(Observer):
    """Code that is not recorded, but calls much that is. Knowing it spares a walk up the stack."""

    def __init__(self, recorder: TraceRecorder, code: CodeType) -> None:
        self._stacks = recorder.stacks
        self._secrets = recorder.secrets
        self._learn = recorder.secrets.learner_for(code)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        code, known = frame.f_code, self._stacks.running.get(id(frame))
        if known is None or known.code is not code:
            parent = self._stacks.parent_of(frame)
            is_generator = bool(code.co_flags & GENERATOR_FLAGS)
            call = RunningCall(
                code, parent.stack, parent.depth, parent.seq, self._learn, is_generator
            )
            self._stacks.running[id(frame)] = call

    def returned(self, frame: FrameType, value: Any) -> None:
        self._stacks.running.pop(id(frame), None)
        self._secrets.learn_module(frame.f_globals)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        self._stacks.running.pop(id(frame), None)
