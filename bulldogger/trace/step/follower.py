"""Follow one call line by line, and run an experiment in its frame.

`why` printed `shop.py:total#2` from another process, so the call must be found again. We count the
test's calls as the recorder did, and then compare the callers: a test that depends on chance may
make its second call of `total` from somewhere else, and `eval` must not run code there.
"""

from collections import Counter
from collections.abc import Mapping
from types import FrameType, TracebackType
from typing import Any, cast

from bulldogger.base.terminal import printable
from bulldogger.host.frames import callers
from bulldogger.model.answer import CallAddress
from bulldogger.model.documents import Json
from bulldogger.model.entry import Entry
from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher, together
from bulldogger.project.layout import Project
from bulldogger.source.text import text_of
from bulldogger.trace.code import GENERATOR_FLAGS, function_id, is_project_function
from bulldogger.trace.secrets import CallSecrets
from bulldogger.trace.step.callees import Callees
from bulldogger.trace.step.evaluation import describe_error, evaluate
from bulldogger.trace.step.request import Experiment
from bulldogger.trace.step.statements import Statements
from bulldogger.trace.step.steps import StepLog, new_step
from bulldogger.trace.step.variables import VariableChanges
from bulldogger.values.render import Renderer, rescrub_entry

_LOOP_PROTOCOL = (StopIteration, StopAsyncIteration)


class Follower(Observer):
    wants_lines = True

    def __init__(
        self,
        target: CallAddress,
        experiment: Experiment | None,
        project: Project,
        renderer: Renderer,
    ) -> None:
        self._target = target
        self._experiment = experiment
        self._project = project
        self._renderer = renderer
        self._name, _, number = target["id"].rpartition("#")
        self._number = int(number)
        self._callees = Callees(project, renderer)
        self.enter_test(None)
        self._watcher = Watcher(self._choose, wants_raises=True)
        self._frame: FrameType | None = None  # While the call runs.
        self._call: _CallLog | None = None
        self._strayed: list[str] | None = None

    def start(self) -> None:
        calls.watch(self._watcher)

    def enter_test(self, test_id: str | None) -> None:
        self._callees.is_counting = test_id == self._target["test"]

    def finish(self) -> Json:
        """`status` is `followed`, `strayed` with the `route` taken, or `not_called`."""
        calls.unwatch(self._watcher)
        if self._call is not None:
            others = self._callees.counts[self._name] - 1
            return {"status": "followed", "other_calls": others, **self._call.report()}
        if self._strayed is not None:
            return {"status": "strayed", "route": self._strayed}
        return {"status": "not_called"}

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        if self._callees.is_counting and self._callees.counts[self._name] == self._number:
            expected = self._target["route"]
            route = self._route_to(frame)
            if route[: len(expected)] == expected:
                self._call = _CallLog(frame, self._experiment, self._project, self._renderer)
                self._frame = frame
            else:
                self._strayed = route

    def reached(self, frame: FrameType) -> None:
        if frame is self._frame and self._call:
            self._call.reached(frame)
            self._callees.caller = frame, self._call.step

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        if frame is self._frame and self._call and not issubclass(type(error), _LOOP_PROTOCOL):
            self._call.step["raised"] = describe_error(error, self._renderer)

    def returned(self, frame: FrameType, value: Any) -> None:
        if frame is self._frame and self._call:
            entry = self._renderer.entry(frame.f_code.co_name, value)
            self._call.ended(frame, {"return": entry})
            self._frame = self._callees.caller = None

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        if frame is self._frame and self._call:
            self._call.ended(frame, {"raised": describe_error(error, self._renderer)})
            self._frame = self._callees.caller = None

    def _choose(self, frame: FrameType) -> Observer | None:
        if not is_project_function(frame.f_code, self._project):
            return None
        name = self._callees.names[id(frame.f_code)] = function_id(frame.f_code, self._project)
        return together([self._callees, self]) if name == self._name else self._callees

    def _route_to(self, frame: FrameType) -> list[str]:
        return [
            f"{function_id(caller.f_code, self._project)}:{caller.f_lineno}"
            for caller in callers(frame.f_back)
            if is_project_function(caller.f_code, self._project)
        ]


class _CallLog:
    """What happens in the call that is followed."""

    def __init__(
        self, frame: FrameType, experiment: Experiment | None, project: Project, renderer: Renderer
    ) -> None:
        self._file = project.absolute(frame.f_code.co_filename)
        self._experiment = experiment
        self._renderer = renderer
        self._secrets = CallSecrets(project, renderer.redactor)
        self._statements = Statements(self._file)
        self._variables = VariableChanges(renderer, frame)
        self._steps = StepLog(self._statements.loops)
        self.step = new_step(0, 0)
        self._visits: Counter[int] = Counter()
        self._found: Json = {"generator": bool(frame.f_code.co_flags & GENERATOR_FLAGS)}

    def reached(self, frame: FrameType) -> None:
        line = self._statements.start_of(frame.f_lineno)
        if not self._statements.is_step(self.step["line"], line):
            return
        self._visits[line] += 1
        if self._experiment is None:
            self.step["changed"] = self._variables.changes(frame)
        self.step = new_step(line, self._visits[line])
        self._steps.add(self.step)
        wanted, here = self._experiment, (line, self._visits[line])
        if wanted and here == (self._statements.start_of(wanted.line), wanted.visit):
            self._variables.changes(frame)
            # This stands if the time limit stops the code.
            self._found["evaluated"] = {"line": line, "changed": {}, "raised": "KeyboardInterrupt"}
            found = evaluate(wanted.code, frame, self._renderer)
            changed = self._variables.changes(frame)
            self._found["evaluated"] = found | {"line": line, "changed": changed}

    def ended(self, frame: FrameType, outcome: Json) -> None:
        self.step["changed"] = self._variables.changes(frame)
        self._found |= outcome | {"return_line": self.step["line"]}

    def report(self) -> Json:
        """A secret may have been recognised since it was read, so all is scrubbed once more."""
        self._secrets.learn_process()
        lines = text_of(self._file).lines
        steps = [
            {**step, "source": self._source(step["line"], lines)} for step in self._steps.finish()
        ]
        found = {"args": self._variables.arguments, "steps": steps, **self._found}
        return {
            **self._rescrubbed(found),
            "visits": sorted(self._visits.items()),
            "is_shallow": self._variables.is_shallow,
        }

    def _source(self, start: int, lines: list[str]) -> str:
        own = lines[start - 1 : self._statements.end_of(start)]
        while own and own[-1].lstrip()[:1] in ("", "#"):  # These lead up to a body.
            own.pop()
        text = self._renderer.redactor.scrub_source("".join(own).rstrip())
        return "\n".join(map(printable, text.split("\n")))

    def _rescrubbed(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self._rescrubbed(each) for each in data]
        if isinstance(data, dict) and isinstance(data.get("value"), str):
            return rescrub_entry(cast(Entry, data), self._renderer.redactor)
        if isinstance(data, dict):
            return {key: self._rescrubbed(each) for key, each in data.items()}
        return self._renderer.redactor.rescrub(data) if isinstance(data, str) else data
