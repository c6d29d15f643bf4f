"""A recording from its start to its file. Each process writes a trace of its own."""

import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Self

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.project.output import RERUN_VARIABLE, RunFolder
from bulldogger.project.settings import Settings
from bulldogger.trace.observations import Observation, OpenObservations
from bulldogger.trace.read.trace_file import FULL, NOTHING_RECORDED, traces_in
from bulldogger.trace.record.recorder import TraceRecorder


class RecordSession(Observation):
    """What `bulldogger.record` gives. `path` is the trace, from the start of the block."""

    def __init__(self, observations: OpenObservations, settings: Settings) -> None:
        super().__init__(observations)
        self._settings = settings
        self._recorder: TraceRecorder | None = None

    def __enter__(self) -> Self:
        if self._settings.forbidden:
            return self
        if self._run is not None:
            raise UserError("usage", "A trace serves one block.", "Call `bulldogger.record` again.")
        self._run = self._hub.start_run()
        self._start(sys._getframe(1))
        self._observations.add(self)
        return self

    def open_for_run(self, run: RunFolder) -> Self:
        self._run = run
        if self._hub.active:
            self._start()
            self._observations.add(self)
        return self

    def test_changed(self, test_id: Callable[[], str | None]) -> None:
        if self._recorder is not None:
            self._recorder.stacks.set_test(test_id())

    def forked(self) -> None:
        if self._recorder is not None:
            self._recorder.abandon()
            self._start()

    def checkpoint(self) -> None:
        if self._recorder is not None:
            self._recorder.checkpoint()

    def close(self) -> list[str]:
        self._observations.remove(self)
        recorder, self._recorder = self._recorder, None
        if recorder is None or self._run is None:
            return []
        recorder.close()
        if recorder.stream.path is not None:
            notices.log("trace", path=printable(recorder.stream.path))
        lines = [f"bulldogger trace: {path}" for path in traces_in(self._run.path)]
        if recorder.stream.is_full:
            lines.append(f"bulldogger: {FULL} (trace-full)")
        return lines or [f"bulldogger: {NOTHING_RECORDED} (empty-trace)"]

    def _start(self, block: FrameType | None = None) -> None:
        hub, renderer = self._hub, self._observations.renderer
        is_rerun = RERUN_VARIABLE in hub.launch_environ
        self._recorder = recorder = TraceRecorder(
            self._settings, hub.project, renderer, self._claim_path, is_rerun=is_rerun
        )
        recorder.stacks.set_test(self._observations.test_id())
        if block is not None:
            recorder.stream.create()
            self.path = Path(str(recorder.stream.path))
        recorder.start(block)

    def _claim_path(self) -> str:
        assert self._run is not None
        return self._run.register(f"trace-{self._run.next_number('trace'):03}.jsonl")
