"""Write the lines for one function's calls, from text that was encoded beforehand."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import CO_COROUTINE
from types import CodeType, FrameType, TracebackType
from typing import Any

from orjson import dumps

from bulldogger.base.terminal import printable
from bulldogger.host.unpatched import real
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project.layout import Project
from bulldogger.trace.code import GENERATOR_FLAGS, function_name, parameters_of
from bulldogger.trace.record.encode import HIDDEN_BY_NAME, EntryEncoder
from bulldogger.trace.record.rescrub import Rescrubber
from bulldogger.trace.record.stacks import CallStacks, RunningCall
from bulldogger.trace.record.stream import LineStream
from bulldogger.trace.secrets import CallSecrets, is_labelled_secret, label_of, telling_name
from bulldogger.trace.step.getters import is_getter, learn_from_getter
from bulldogger.values.redact import Redactor

_CONTEXT = b'%b,"test":%b,"time_ns":%d}'
_CALL = b'%b#%d","args":{%b},"depth":%d,"parent":%b,' + _CONTEXT
_RETURN = b'"event":"return",%b,"return":%b,"depth":%d,"call":%d,' + _CONTEXT
_UNWIND = b'"event":"return",%b,"raised":true,"exception":%b,"depth":%d,"call":%d,' + _CONTEXT
_RAISE = b'"event":"raise",%b,"exception":%b,"depth":%d,"call":%d,' + _CONTEXT

# These only steer loops and generators, and each Python reports different ones.
_PROTOCOL = (StopIteration, StopAsyncIteration, GeneratorExit)


@dataclass(frozen=True)
class Tools:
    project: Project
    redactor: Redactor
    secrets: CallSecrets
    entries: EntryEncoder
    stacks: CallStacks
    stream: LineStream
    rescrubber: Rescrubber
    watcher: Watcher
    max_depth: int
    began_ns: int
    call_lines: bool


class CallWriter(Observer):
    """A running call at depth 0 began before the trace, and one past the limit is left out."""

    def __init__(self, code: CodeType, tools: Tools) -> None:
        self._tools = tools
        self._running = tools.stacks.running
        self._add = tools.stream.add
        self._redactor = tools.redactor
        self._rescrubber = tools.rescrubber
        self._clock = real.monotonic_ns
        self._began = tools.began_ns
        self._max_depth = tools.max_depth
        self._call_lines = tools.call_lines
        self._code = code
        self._learn = tools.secrets.learner_for(code, is_recorded=True)
        self._is_getter = is_getter(code)
        self._is_coroutine = bool(code.co_flags & CO_COROUTINE)
        self._is_generator = bool(code.co_flags & GENERATOR_FLAGS)

        path, name = printable(tools.project.relative(code.co_filename)), function_name(code)
        self._name = f"{path}:{name}"
        self._where = b'"method":%b,"path":%b' % (dumps(name), dumps(path))
        kind = b'"generator":true,' if self._is_generator else b""
        self._opening = b'"event":"call",%b,"line":%d,%b"id":%b' % (
            self._where,
            code.co_firstlineno,
            kind,
            dumps(self._name)[:-1],
        )
        self._places: dict[int, bytes] = {}  # By the instruction's offset.

        names = [name for _, name in parameters_of(code)]
        self._parameters = [
            (
                name,
                b"%b%b:" % (b"," if position else b"", dumps(name)),
                tools.entries.encoder(telling_name(tools.redactor, code.co_name, name, names)),
            )
            for position, name in enumerate(names)
        ]
        self._labelled = [(label, name) for name in names if (label := label_of(name, names))]
        self._encode_result = tools.entries.encoder(code.co_name)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        caller: Any = frame.f_back
        parent = self._running.get(id(caller))
        if (
            parent is None
            or parent.code is not caller.f_code
            or parent.is_generator
            or self._is_coroutine
        ):
            parent = self._tools.stacks.parent_of(frame)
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
            self._write(_RAISE, frame, call, self._tools.entries.exception(error))

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        call = self._running.pop(id(frame), None)
        if self._is_generator and type(error) is GeneratorExit:
            return  # Some Pythons do not resume a generator to close it, so none shows its end.
        if call is not None and call.code is self._code and 0 < call.depth <= self._max_depth:
            self._write(_UNWIND, frame, call, self._tools.entries.exception(error))

    def _from_line(self, frame: FrameType | None) -> bytes:
        while frame is not None:
            call = self._running.get(id(frame))
            if call is not None and call.code is frame.f_code and call.code.co_name != "<module>":
                return b',"from_line":%d' % (frame.f_lineno or 0)
            frame = frame.f_back
        return b""

    def _is_news(self, call: RunningCall, frame: FrameType, trace: TracebackType | None) -> bool:
        """An exception is written once, in the first recorded call that it meets."""
        chosen = self._tools.watcher.chosen
        while trace is not None and (trace := trace.tb_next) is not None:
            is_recorded = type(chosen.get(id(trace.tb_frame.f_code))) is CallWriter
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
