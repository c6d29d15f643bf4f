"""Count the calls of one probed function.

A hot function is mostly called from the same place, with arguments of the same classes. So once the
samples are taken, such a call only adds 1 to its site. `total(3)` called a million times has
`int` as its usual class, and the count of `int` is worked out at the end, as all the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dis import opmap
from types import CodeType, FrameType
from typing import Any

from bulldogger.model.entry import Entry
from bulldogger.model.probe import Bucket, ProbedFunction
from bulldogger.monitor.observers import Observer
from bulldogger.project.layout import Project
from bulldogger.trace.code import function_name, path_of
from bulldogger.trace.secrets import (
    CallSecrets,
    is_getter,
    is_labelled_secret,
    learn_from_getter,
    may_be_secret,
    screened_parameters,
)
from bulldogger.values.classes import class_name, full_class_name, name_of
from bulldogger.values.render import Renderer, rescrub_entry
from bulldogger.values.walk import is_secret


@dataclass(frozen=True)
class ProbeContext:
    """What the counters of one probe share."""

    project: Project
    renderer: Renderer
    secrets: CallSecrets
    max_samples: int
    on_counting: Callable[[], None]  # Called at the first call, and now and then after.


class _ValueCounter:
    """The classes and first values of one parameter, or of the results.

    Once the samples are taken, values of the `usual` class need not be added: they are the rest.
    """

    def __init__(self, name: str, renderer: Renderer, most: int, label: str | None = None) -> None:
        self.usual: type | None = None
        self.label = label
        self._name = name
        self._secrecy = renderer.redactor.names[name]
        self._renderer = renderer
        self._most = most
        self._classes: defaultdict[str, int] = defaultdict(int)
        self._samples: list[Entry] = []

    def add(self, value: Any, label: Any = None) -> None:
        cls = type(value)
        redactor = self._renderer.redactor
        self._classes[name_of(cls)] += 1
        is_hidden = label is not None and is_labelled_secret(redactor, label, value)
        if len(self._samples) < self._most:
            entry = self._renderer.entry(self._name, value)
            self._samples.append({"redacted": True, "reason": "name"} if is_hidden else entry)
        elif self._secrecy:
            if may_be_secret(self._secrecy, value):  # It may be in a sample under another name.
                is_secret(redactor, self._name, value)
        elif self.usual is None and "<locals>" not in full_class_name(cls):  # Those may die.
            self.usual = cls

    def document(self, total: int) -> Bucket:
        classes = Counter(self._classes)
        if self.usual is not None:
            classes[name_of(self.usual)] += total - classes.total()
        return {
            "classes": dict(classes),
            "nil_count": classes["NoneType"],
            "samples": [rescrub_entry(sample, self._renderer.redactor) for sample in self._samples],
        }


@dataclass(slots=True)
class _CallSite:
    code: CodeType | None
    text: str
    calls: int = 0


class CallCounter(Observer):
    """`x += 1` on an attribute is atomic under the GIL, so no thread's call is lost."""

    def __init__(
        self, code: CodeType, parameters: list[tuple[str, str]], context: ProbeContext
    ) -> None:
        self._parameters = parameters
        self._code = code
        self._first_offset = code.co_code[::2].index(opmap["RESUME"]) * 2
        self._context = context
        self.reset()

    def reset(self) -> None:
        renderer, most = self._context.renderer, self._context.max_samples
        self._arguments = [
            (name, _ValueCounter(judged_by, renderer, most, label))
            for name, judged_by, label in screened_parameters(self._code, renderer.redactor)
        ]
        self._results = _ValueCounter(self._code.co_name, renderer, most)
        self._running = 0  # The end of a call that began before the probe does not count.
        self._returns = 0
        self._raised: Counter[str] = Counter()
        self._sites: dict[tuple[int, int], _CallSite] = {}
        self._last_site = _CallSite(None, "")
        self._last_offset = -1
        self._learning = most

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        caller = frame.f_back
        site = self._last_site
        if caller is None or caller.f_lasti != self._last_offset or caller.f_code is not site.code:
            site = self._site_of(caller)
        site.calls += 1
        self._running += 1
        for name, values in self._arguments:
            if type(variables[name]) is not values.usual:
                values.add(variables[name], values.label and variables[values.label])

    def returned(self, frame: FrameType, value: Any) -> None:
        if not self._running:
            return
        self._running -= 1
        self._returns += 1
        if type(value) is not self._results.usual:
            if self._returns <= self._context.max_samples:
                self._context.secrets.learn_frame(frame)
                if is_getter(self._code):
                    learn_from_getter(self._context.renderer.redactor, frame, value)
            self._results.add(value)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        # Dropping a generator is no failure, and some Pythons do not even resume it for that.
        is_exit = type(error) is not GeneratorExit and frame.f_lasti >= self._first_offset
        if is_exit and self._running:
            self._running -= 1
            self._raised[class_name(type(error))] += 1

    def document(self) -> ProbedFunction:
        callers: Counter[str] = Counter()
        for site in list(self._sites.values()):
            callers[site.text] += site.calls
        calls = callers.total()
        return {
            "path": path_of(self._code, self._context.project),
            "calls": calls,
            "raised_exits": self._raised.total(),
            "parameters": self._parameters,
            "params": {name: values.document(calls) for name, values in self._arguments},
            "returns": self._results.document(self._returns),
            "raised": dict(self._raised),
            "callers": dict(callers),
        }

    def _site_of(self, caller: FrameType | None) -> _CallSite:
        code, offset = (caller.f_code, caller.f_lasti) if caller else (None, 0)
        site = self._sites.get((id(code), offset))
        if site is None:
            self._context.on_counting()
            site = self._sites.setdefault((id(code), offset), _CallSite(code, self._spell(caller)))
        if self._learning > 0:  # The last site stays unset, so that each sampled call comes here.
            self._learning -= 1
            self._context.secrets.learn_stack(caller)
        else:
            self._last_site, self._last_offset = site, offset
        return site

    def _spell(self, caller: FrameType | None) -> str:
        if caller is None:
            return "<C code>"
        path = path_of(caller.f_code, self._context.project)
        return f"{path}:{caller.f_lineno} in {function_name(caller.f_code)}"
