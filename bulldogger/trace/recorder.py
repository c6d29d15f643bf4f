"""A recorder in one process: chooses what to record, and opens and closes the trace."""

import sys
from collections.abc import Callable, Mapping
from types import CodeType, FrameType
from typing import Any

import orjson

from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project import Project
from bulldogger.settings import Settings
from bulldogger.trace.code import GENERATOR_FLAGS, is_function
from bulldogger.trace.entries import Entries
from bulldogger.trace.lanes import Call, Lanes
from bulldogger.trace.rescrub import rescrub_trace
from bulldogger.trace.scope import Scope
from bulldogger.trace.scribe import Scribe, Tools
from bulldogger.trace.secrets import Secrets
from bulldogger.trace.stream import Stream
from bulldogger.trace.trace_file import SCHEMA_VERSION
from bulldogger.unpatched import real, timestamp
from bulldogger.values.classes import printable
from bulldogger.values.render import Renderer
from bulldogger.version import VERSION

_QUICK_TO_PASS_OVER = 1_000_000


class Recorder:
    def __init__(
        self,
        settings: Settings,
        project: Project,
        renderer: Renderer,
        claim_path: Callable[[], str],
    ) -> None:
        self._settings = settings
        self._project = project
        self._renderer = renderer
        self.secrets = Secrets(project, renderer.redactor)
        self.lanes = Lanes(self.secrets)
        max_bytes = settings.max_trace_mb * 1_000_000
        self.stream = Stream(claim_path, self._header(max_bytes), max_bytes, self.stop)
        self._watcher = Watcher(self._choose, wants_raises=True)
        self._tools = Tools(
            project,
            renderer.redactor,
            self.secrets,
            Entries(renderer, in_full=settings.record_full),
            self.lanes,
            self.stream,
            self._watcher,
            settings.record_depth or sys.maxsize,
            real.monotonic_ns(),
            settings.record_call_lines,
        )
        self._scope = Scope(project, settings.record_include, settings.record_exclude)
        self._known = set(renderer.redactor.known.texts)  # The secrets that the file is free of.
        self._next_pass = 0  # The size from which a checkpoint may pass over it again.

    def start(self, block: FrameType | None = None) -> None:
        """`block` is the running frame that most calls will come from, if there is one."""
        if block is not None:
            _Body(self, block.f_code).started(block, {})
        calls.watch(self._watcher)

    def stop(self) -> None:
        calls.unwatch(self._watcher)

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
        redactor = self._renderer.redactor
        learnt = redactor.known.texts - self._known
        if learnt and size >= self._next_pass:
            self._known |= learnt
            self._next_pass = 2 * size if size > _QUICK_TO_PASS_OVER else 0
            rescrub_trace(path, learnt, self.secrets, redactor)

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
        is_recorded = is_function(code) and self._scope.covers(frame)
        return Scribe(code, self._tools) if is_recorded else None


class _Body(Observer):
    """Code that is not recorded, but calls much that is. Knowing it spares a walk up the stack."""

    def __init__(self, recorder: Recorder, code: CodeType) -> None:
        self._lanes = recorder.lanes
        self._learn = recorder.secrets.learner_for(code)

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        known = self._lanes.running.get(id(frame))
        if known is None or known.code is not frame.f_code:
            parent = self._lanes.parent_of(frame)
            roams = bool(frame.f_code.co_flags & GENERATOR_FLAGS)
            call = Call(frame.f_code, parent.lane, parent.depth, parent.seq, self._learn, roams)
            self._lanes.running[id(frame)] = call

    def returned(self, frame: FrameType, value: Any) -> None:
        self._lanes.running.pop(id(frame), None)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        self._lanes.running.pop(id(frame), None)
