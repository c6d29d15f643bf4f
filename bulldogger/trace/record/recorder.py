"""A recorder in one process: chooses what to record, and opens and closes the trace."""

import sys
from collections.abc import Callable, Mapping
from types import CodeType, FrameType
from typing import Any

import orjson

from bulldogger.base.terminal import printable
from bulldogger.base.version import VERSION
from bulldogger.host.unpatched import real, timestamp
from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.trace.code import GENERATOR_FLAGS, is_function
from bulldogger.trace.read.trace_file import SCHEMA_VERSION
from bulldogger.trace.record.call_writer import CallWriter, Tools
from bulldogger.trace.record.encode import EntryEncoder
from bulldogger.trace.record.filter import CallFilter
from bulldogger.trace.record.rescrub import Rescrubber
from bulldogger.trace.record.stacks import CallStacks, RunningCall
from bulldogger.trace.record.stream import LineStream
from bulldogger.trace.secrets import CallSecrets
from bulldogger.values.render import Renderer


class TraceRecorder:
    def __init__(
        self,
        settings: Settings,
        project: Project,
        renderer: Renderer,
        claim_path: Callable[[], str],
        *,
        is_rerun: bool = False,  # For `why`, which wants each call's line, and a quick answer.
    ) -> None:
        self._settings = settings
        self._project = project
        self._renderer = renderer
        self.secrets = CallSecrets(project, renderer.redactor)
        self.secrets.learn_modules()
        self.stacks = CallStacks(self.secrets)
        max_bytes = settings.max_trace_mb * 1_000_000
        self.stream = LineStream(claim_path, self._header(max_bytes), max_bytes, self.stop)
        self._rescrubber = Rescrubber(self.stream, self.stacks, self.secrets, renderer.redactor)
        self._watcher = Watcher(self._choose, wants_raises=True)
        self._tools = Tools(
            project,
            renderer.redactor,
            self.secrets,
            EntryEncoder(renderer, in_full=settings.record_full, is_hurried=is_rerun),
            self.stacks,
            self.stream,
            self._rescrubber,
            self._watcher,
            settings.record_depth or sys.maxsize,
            real.monotonic_ns(),
            call_lines=is_rerun,
        )
        self._filter = CallFilter(project, settings.record_include, settings.record_exclude)

    def start(self, block: FrameType | None = None) -> None:
        """`block` is the running frame that most calls will come from, if there is one."""
        if block is not None:
            _Body(self, block.f_code).started(block, {})
        calls.watch(self._watcher)

    def stop(self) -> None:
        calls.unwatch(self._watcher)

    def close(self) -> None:
        self.stop()
        self._rescrubber.close()

    def abandon(self) -> None:
        """In a forked child: the file is the parent's."""
        self.stream.abandon()
        self.stop()

    def checkpoint(self) -> None:
        self._rescrubber.checkpoint()

    def _header(self, max_bytes: int) -> bytes:
        settings, scrub = self._settings, self._renderer.redactor.scrub
        limits = {"max_bytes": max_bytes, "max_depth": settings.record_depth}
        return orjson.dumps(
            {
                "schema_version": SCHEMA_VERSION,
                "kind": "record",
                "tool": {"name": "bulldogger", "version": VERSION},
                "started_at": timestamp(),
                "pid": real.getpid(),
                "events": ["call", "return", "raise"],
                "limits": {**limits, "max_value_length": self._renderer.max_length},
                "include": [printable(scrub(pattern)) for pattern in settings.record_include],
                "exclude": [printable(scrub(pattern)) for pattern in settings.record_exclude],
            }
        )

    def _choose(self, frame: FrameType) -> Observer | None:
        code = frame.f_code
        if code.co_name == "<module>" and self._project.owns(code.co_filename):
            return _Body(self, code)
        is_recorded = is_function(code) and self._filter.covers(frame)
        return CallWriter(code, self._tools) if is_recorded else None


class _Body(Observer):
    """Code that is not recorded, but calls much that is. Knowing it spares a walk up the stack."""

    def __init__(self, recorder: TraceRecorder, code: CodeType) -> None:
        self._stacks = recorder.stacks
        self._secrets = recorder.secrets
        self._learn = recorder.secrets.learner_for(code)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        known = self._stacks.running.get(id(frame))
        if known is None or known.code is not frame.f_code:
            parent = self._stacks.parent_of(frame)
            is_generator = bool(frame.f_code.co_flags & GENERATOR_FLAGS)
            call = RunningCall(
                frame.f_code, parent.stack, parent.depth, parent.seq, self._learn, is_generator
            )
            self._stacks.running[id(frame)] = call

    def returned(self, frame: FrameType, value: Any) -> None:
        self._stacks.running.pop(id(frame), None)
        self._secrets.learn_module(frame.f_globals)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        self._stacks.running.pop(id(frame), None)
