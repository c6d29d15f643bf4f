"""The project's calls that the followed call makes, under the ids that the recorder gives them."""

from collections import Counter
from collections.abc import Mapping
from types import FrameType
from typing import Any

from bulldogger.host.frames import callers
from bulldogger.model.answer import Callee, LineStep
from bulldogger.monitor.observers import Observer
from bulldogger.project.layout import Project
from bulldogger.trace.code import GENERATOR_FLAGS, is_project_function
from bulldogger.trace.step.evaluation import describe_error
from bulldogger.values.render import Renderer

_MOST_FOR_A_STEP = 10  # Past that, only a function's first call is listed.


class Callees(Observer):
    """Counts the calls of every function, and lists those of the followed call in its steps."""

    def __init__(self, project: Project, renderer: Renderer) -> None:
        self.names: dict[int, str] = {}  # `path:function`, by the id of each observed code.
        self.counts: Counter[str] = Counter()  # By that name.
        self.is_counting = False
        self.caller: tuple[FrameType, LineStep] | None = None  # The followed call, and where it is.
        self._project = project
        self._renderer = renderer
        self._running: dict[FrameType, Callee] = {}

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        if not self.is_counting:
            return
        name = self.names[id(frame.f_code)]
        self.counts[name] += 1
        if self.caller is None:
            return
        caller, step = self.caller
        above = (f for f in callers(frame.f_back) if is_project_function(f.f_code, self._project))
        if next(above, None) is not caller:
            return
        listed = step["calls"]
        if len(listed) >= _MOST_FOR_A_STEP and any(c["id"].startswith(f"{name}#") for c in listed):
            step["calls_omitted"] += 1
            return
        is_generator = bool(frame.f_code.co_flags & GENERATOR_FLAGS)
        callee: Callee = {
            "id": f"{name}#{self.counts[name]}",
            "from_line": caller.f_lineno,
            "generator": is_generator,
            "return": None,
            "raised": None,
        }
        listed.append(callee)
        if not is_generator:  # Holding its frame would keep its variables alive.
            self._running[frame] = callee

    def returned(self, frame: FrameType, value: Any) -> None:
        if callee := self._running.pop(frame, None):
            callee["return"] = self._renderer.entry(frame.f_code.co_name, value)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        if callee := self._running.pop(frame, None):
            callee["raised"] = describe_error(error, self._renderer)
