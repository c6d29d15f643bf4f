"""One long step: the samples taken of it, and the causes that they add up to.

A step that sleeps for 300 ms and then computes for 300 ms is one stall with two causes. Each sample
is charged to a line, and the lines are joined into causes when the stall is reported.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from types import CodeType

from bulldogger.audit.runtime.attribution import Attribution
from bulldogger.audit.runtime.loops import RunningLoop
from bulldogger.audit.runtime.native import native_operation
from bulldogger.audit.runtime.session_writer import milliseconds
from bulldogger.audit.runtime.stacks import CodeOrigin, Frames
from bulldogger.host.frames import module_of
from bulldogger.model.documents import Json

_MOST_LINES = 200
_MOST_CAUSES = 20

Line = tuple[CodeType, int, str | None]  # With the operation under way there.


@dataclass
class _Cause:
    attributed: Json
    seconds: float = 0.0


class SampledStep:
    def __init__(self, identity: object, began: float) -> None:
        self.identity = identity
        self.began = began
        self.seen = began
        self.instruction: object = None  # Where the last sample found it.
        self.held = 0.0  # What counts towards the threshold.
        self.stall_id: int | None = None  # Set once it has been reported.
        self._lines: dict[Line, _Cause] = {}
        self._native: dict[tuple[CodeType, int], str | None] = {}

    @property
    def is_placed(self) -> bool:
        return bool(self._lines)

    def sample(
        self, loop: RunningLoop, step: Frames, now: float, held: float, attribution: Attribution
    ) -> None:
        """Charge the time since the last sample to the line that the step stands at."""
        stacks = attribution.stacks
        seconds, self.seen = now - self.seen, now
        site = stacks.site_in(step)
        inner = step if site is None else step[site:]
        if stacks.is_loading(step) or any(stacks.origin(x) is CodeOrigin.OBSERVER for x in inner):
            self.began += seconds  # A debugger's pause, or our own work.
            return
        self.held += held
        if site is None:
            site = _innermost_library_frame(step)
        probed = loop.operation and loop.operation.name
        operation = probed or self._native_operation(step)
        line = (step[site].f_code, step[site].f_lineno, operation)
        if line not in self._lines and len(self._lines) < _MOST_LINES:
            fields = attribution.fields(loop, step, site, operation, loop.variables(step))
            self._lines[line] = _Cause({**fields, "probed": bool(probed)})
        if line in self._lines:
            self._lines[line].seconds += seconds

    def fields(self, duration: float, threshold: float) -> Json:
        """The stall's main cause, and others that would have been stalls alone."""
        causes = self._causes(threshold)
        scale = duration / (sum(cause.seconds for cause in causes) or 1)
        main, *others = (
            {**cause.attributed, "share_ms": milliseconds(cause.seconds * scale)}
            for cause in causes[:_MOST_CAUSES]
            if cause is causes[0] or cause.seconds * scale >= threshold
        )
        fields = {"id": self.stall_id, "duration_ms": milliseconds(duration), **main}
        return {**fields, "other_causes": others} if others else fields

    def _causes(self, threshold: float) -> list[_Cause]:
        """Longest first. A computation wanders over lines and helpers, yet is one cause."""
        named = []
        by_function: dict[CodeType, list[_Cause]] = defaultdict(list)
        for (code, _, operation), cause in self._lines.items():
            if operation:
                named.append(cause)
            else:
                by_function[code].append(cause)
        functions = _longest_first([_merged(lines) for lines in by_function.values()])
        apart = [cause for cause in functions[1:] if cause.seconds >= threshold]
        together = functions[:1] + functions[1 + len(apart) :]
        return _longest_first([*named, *apart, *([_merged(together)] if together else [])])

    def _native_operation(self, step: Frames) -> str | None:
        """Reading bytecode is slow, so it is done once for each instruction."""
        frame = step[-1]
        instruction = (frame.f_code, frame.f_lasti)
        if instruction not in self._native and len(self._native) < _MOST_LINES:
            self._native[instruction] = native_operation(frame)
        return self._native.get(instruction)


def _longest_first(causes: list[_Cause]) -> list[_Cause]:
    return sorted(causes, key=lambda cause: -cause.seconds)


def _merged(causes: list[_Cause]) -> _Cause:
    return _Cause(_longest_first(causes)[0].attributed, sum(cause.seconds for cause in causes))


def _innermost_library_frame(step: Frames) -> int:
    """Where to place a stall that the project has no frame in."""
    for at in range(len(step) - 1, -1, -1):
        package = module_of(step[at]).partition(".")[0]
        if package not in sys.stdlib_module_names and package != "bulldogger":
            return at
    return 0
