"""Follow one call line by line, and run an experiment in its frame."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from types import CodeType, FrameType, TracebackType
from typing import Any

from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project import Project
from bulldogger.source.parse import SourceError, read_lines
from bulldogger.terminal import printable
from bulldogger.trace.code import function_name, is_function
from bulldogger.trace.evaluation import describe_error, evaluate
from bulldogger.trace.request import Experiment, Target
from bulldogger.trace.secrets import Secrets
from bulldogger.trace.statements import Statements
from bulldogger.trace.steps import Fold, Step, Steps
from bulldogger.trace.variables import Variables
from bulldogger.values.render import Renderer

Json = dict[str, Any]

_LOOP_PROTOCOL = (StopIteration, StopAsyncIteration)


class Follower(Observer):
    """Finds the call. It counts calls as the recorder does, which gave the id."""

    wants_lines = True

    def __init__(
        self, target: Target, experiment: Experiment | None, project: Project, renderer: Renderer
    ) -> None:
        self._target = target
        self._experiment = experiment
        self._project = project
        self._renderer = renderer
        self._name, _, number = target.id.rpartition("#")
        self._calls_to_go = int(number)
        self._test: str | None = None
        self._watcher = Watcher(self._choose, wants_raises=True)
        self._frame: FrameType | None = None  # While the call runs.
        self._call: _Call | None = None
        self._strayed: list[str] | None = None

    def start(self) -> None:
        calls.watch(self._watcher)

    def enter_test(self, test_id: str | None) -> None:
        self._test = test_id

    def finish(self) -> Json:
        """`status` is `followed`, `strayed` with the `route` taken, or `not_called`."""
        calls.unwatch(self._watcher)
        if self._call is not None:
            return {"status": "followed", **self._call.account()}
        if self._strayed is not None:
            return {"status": "strayed", "route": self._strayed}
        return {"status": "not_called"}

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        if self._test != self._target.test:
            return
        self._calls_to_go -= 1
        if self._calls_to_go == 0:
            expected = list(self._target.route)
            route = list(self._callers(frame))
            if route[: len(expected)] == expected:
                self._call = _Call(frame, self._experiment, self._project, self._renderer)
                self._frame = frame
            else:
                self._strayed = route

    def reached(self, frame: FrameType) -> None:
        if frame is self._frame and self._call:
            self._call.reached(frame)

    def raised(self, frame: FrameType, error: BaseException, trace: TracebackType | None) -> None:
        if frame is self._frame and self._call and not issubclass(type(error), _LOOP_PROTOCOL):
            self._call.raised(error)

    def returned(self, frame: FrameType, value: Any) -> None:
        if frame is self._frame and self._call:
            entry = self._renderer.entry(frame.f_code.co_name, value)
            self._call.ended(frame, {"return": entry})
            self._frame = None

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        if frame is self._frame and self._call:
            self._call.ended(frame, {"raised": describe_error(error, self._renderer)})
            self._frame = None

    def _choose(self, frame: FrameType) -> Observer | None:
        return self if self._name_of(frame.f_code) == self._name else None

    def _name_of(self, code: CodeType) -> str | None:
        if not (is_function(code) and self._project.owns(code.co_filename)):
            return None
        return f"{printable(self._project.relative(code.co_filename))}:{function_name(code)}"

    def _callers(self, start: FrameType) -> Iterator[str]:
        frame = start.f_back
        while frame is not None:
            if name := self._name_of(frame.f_code):
                yield f"{name}:{frame.f_lineno}"
            frame = frame.f_back


class _Call:
    def __init__(
        self, frame: FrameType, experiment: Experiment | None, project: Project, renderer: Renderer
    ) -> None:
        self._file = project.absolute(frame.f_code.co_filename)
        self._experiment = experiment
        self._renderer = renderer
        self._secrets = Secrets(project, renderer.redactor)
        self._statements = Statements(self._file)
        self._variables = Variables(renderer, frame)
        self._steps = Steps(self._statements.loops)
        self._step = Step(0, 0)
        self._visits: Counter[int] = Counter()
        self._found: Json = {}

    def reached(self, frame: FrameType) -> None:
        line = self._statements.start_of(frame.f_lineno)
        if not self._statements.is_step(self._step.line, line):
            return
        self._visits[line] += 1
        if self._experiment is None:
            self._step.changed = self._variables.changes(frame)
        self._step = Step(line, self._visits[line])
        self._steps.add(self._step)
        wanted, here = self._experiment, (line, self._visits[line])
        if wanted and here == (self._statements.start_of(wanted.line), wanted.visit):
            self._variables.changes(frame)
            found = evaluate(wanted.code, frame, self._renderer)
            self._found["evaluated"] = found | {"changed": self._variables.changes(frame)}

    def raised(self, error: BaseException) -> None:
        self._step.raised = describe_error(error, self._renderer)

    def ended(self, frame: FrameType, outcome: Json) -> None:
        self._step.changed = self._variables.changes(frame)
        self._found |= outcome | {"return_line": self._step.line}

    def account(self) -> Json:
        """A secret may have been recognised since it was read, so all is scrubbed once more."""
        self._secrets.learn_process()
        try:
            lines = read_lines(self._file)
        except (SourceError, SyntaxError):
            lines = []
        steps = [asdict(each) | self._source(each, lines) for each in self._steps.finish()]
        found = {"args": self._variables.arguments, "steps": steps, **self._found}
        return {
            **self._rescrubbed(found),
            "visits": sorted(self._visits.items()),
            "is_shallow": self._variables.is_shallow,
        }

    def _source(self, step: Step | Fold, lines: list[str]) -> Json:
        text = "".join(lines[step.line - 1 : step.line]).rstrip()
        return {"source": printable(self._renderer.redactor.scrub_source(text))}

    def _rescrubbed(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self._rescrubbed(each) for each in data]
        if isinstance(data, dict):
            return {key: self._rescrubbed(each) for key, each in data.items()}
        return self._renderer.redactor.rescrub(data) if isinstance(data, str) else data
