"""Read one frame into text: its place, its source and its variables."""

import dataclasses
import dis
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, Literal

from bulldogger.base.terminal import printable
from bulldogger.evidence.effort import Effort
from bulldogger.evidence.stack import Place
from bulldogger.model.entry import Entry
from bulldogger.monitor.handlers import Handler, classify, handlers_on_way_out
from bulldogger.monitor.variables import variables_of
from bulldogger.project.layout import Project
from bulldogger.runners.events import Scene
from bulldogger.source.text import line_at, statement_at
from bulldogger.values.classes import layout_of
from bulldogger.values.redact import REDACTED, Redactor
from bulldogger.values.render import Renderer, rescrub_entry

Moment = Literal["raise", "unwind", "hang"]

_LONGEST_SOURCE = 1000
_DEFINITIONS = (ModuleType, FunctionType, MethodType, type)
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset, *_DEFINITIONS)


@dataclass(frozen=True, slots=True)
class ShownVariables:
    self: str | None
    locals: dict[str, Entry]
    omitted: int
    moment: Moment


@dataclass(frozen=True, slots=True)
class ShownFrame:
    """All text, so that it can wait in a snapshot."""

    file: str
    line: int
    label: str
    variables: ShownVariables | None
    source: str | None = None  # Read from the file, unless given.

    def rescrubbed(self, redactor: Redactor) -> "ShownFrame":
        old = self.variables
        if old is None:
            return self
        entries = {name: rescrub_entry(entry, redactor) for name, entry in old.locals.items()}
        new = dataclasses.replace(old, self=old.self and redactor.rescrub(old.self), locals=entries)
        return dataclasses.replace(self, variables=new)


class FrameReader:
    def __init__(
        self,
        project: Project,
        renderer: Renderer,
        max_locals: int,
        variables: Callable[[FrameType], dict[Any, Any]] = variables_of,
    ) -> None:
        self._variables_of = variables
        self._project = project
        self.renderer = renderer
        self._redactor = renderer.redactor
        self._max_locals = max_locals
        self._sources: dict[str, str] = {}  # Scrubbed, by the text as written.
        self._sources_generation = 0

    def read(self, place: Place, moment: Moment, effort: Effort) -> ShownFrame:
        code = place.frame.f_code
        variables = self._variables_of(place.frame)
        if not variables and _was_cleared(code, place.offset):
            return self.locate(place)
        if code.co_name == "<module>":
            variables = _without_definitions(variables)
        rendered = self._render(variables, moment, effort)
        return ShownFrame(code.co_filename, place.line, code.co_qualname, rendered)

    def locate(self, place: Place) -> ShownFrame:
        code = place.frame.f_code
        return ShownFrame(code.co_filename, place.line, code.co_qualname, None)

    def read_scene(self, scene: Scene, effort: Effort) -> ShownFrame:
        variables = _without_definitions(scene.variables)
        search_variables(variables, effort)
        rendered = self._render(variables, "raise", effort)
        return ShownFrame(scene.file, scene.line, scene.label, rendered, scene.source)

    def search(self, frame: FrameType, effort: Effort) -> None:
        if effort.is_new(frame) and not effort.walk.meter.is_spent:
            variables = self._variables_of(frame)
            is_module = frame.f_code.co_name == "<module>"
            search_variables(_without_definitions(variables) if is_module else variables, effort)

    def as_json(self, frame: ShownFrame, index: int) -> dict[str, Any]:
        found: dict[str, Any] = {
            "index": index,
            "path": printable(self._project.relative(frame.file)),
            "line": frame.line,
            "label": printable(frame.label),
            "source": self._source_of(frame),
            "app": self._project.owns(frame.file),
        }
        variables = frame.variables
        if variables is None:
            found["locals_unavailable"] = True
            return found
        if variables.self is not None:
            found["self"] = variables.self
        found["locals"] = variables.locals
        found["locals_at"] = variables.moment
        if variables.omitted:
            found["locals_omitted"] = variables.omitted
        return found

    def _source_of(self, frame: ShownFrame) -> str | None:
        if self._sources_generation != self._redactor.generation or len(self._sources) > 2000:
            self._sources.clear()
            self._sources_generation = self._redactor.generation
        source = frame.source or statement_at(self._project.absolute(frame.file), frame.line)
        if source not in self._sources:
            text = printable(self._redactor.scrub_source(source, _LONGEST_SOURCE))
            self._sources[source] = text + "…" * (len(source) > _LONGEST_SOURCE)
        return self._sources[source] or None

    def _render(self, variables: dict[Any, Any], moment: Moment, effort: Effort) -> ShownVariables:
        entry, secrecy = self.renderer.entry, self._redactor.names
        seen, walk = effort.rendered, effort.walk
        entries: dict[str, Entry] = {}
        omitted = 0
        room = self._max_locals + ("self" in variables)
        for name, value in variables.items():
            # Not identifiers: pytest's `@py_assert0`, and a generator expression's `.0`.
            if type(name) is not str or not name.isidentifier() or name in _NOISE:
                continue
            cls = type(value)
            if len(entries) >= room and name != "self":
                omitted += 1
            elif cls is int or cls is str or cls is float or secrecy[name]:
                entries[name] = entry(name, value, walk)
            else:
                known = seen.get(id(value))
                if known is None:
                    known = seen[id(value)] = (entry(name, value, walk), value)
                entries[name] = known[0]
        own = entries.pop("self", None)
        shown_self = None if own is None else own.get("value", REDACTED)
        return ShownVariables(shown_self, entries, omitted, moment)


_NOISE = frozenset(("__class__", "__tracebackhide__"))


def search_variables(variables: Mapping[Any, Any], effort: Effort) -> None:
    """Shown or not, any of them may name a secret whose text shows elsewhere."""
    effort.walk.learn_names(variables)
    effort.walk.learn_labels(variables)
    if effort.searches:
        effort.walk.search(*variables.values())


def moment_of(place: Place, *, until: int | None = None, in_subtest: bool = False) -> Moment:
    """`unwind` if the frame has run a handler since the raise. `until` is the next it will run."""
    code = place.frame.f_code
    for offset in handlers_on_way_out(code, place.offset):
        handler = Handler.IDLE if offset == until else classify(code, offset, line_at)
        if offset == until or (in_subtest and handler is Handler.SUBTEST):
            break
        if handler is Handler.PASSES_ON:
            return "unwind"
    return "raise"


def moments(
    places: Sequence[Place], went_on: Place | None, *, in_subtest: bool
) -> Callable[[Place], Moment]:
    """A frame is late if it ran a handler, or shares a mutable value with one that did."""
    late = [p for p in places if p is went_on or moment_of(p, in_subtest=in_subtest) == "unwind"]
    exposed = {identity for place in late for identity in _mutable_values(place)}
    late_frames = {id(place.frame) for place in late}

    def moment(place: Place) -> Moment:
        is_late = late and (
            id(place.frame) in late_frames or not exposed.isdisjoint(_mutable_values(place))
        )
        return "unwind" if is_late else "raise"

    return moment


def _mutable_values(place: Place) -> list[int]:
    return [
        id(value)
        for value in variables_of(place.frame).values()
        if not (value is None or issubclass(type(value), _IMMUTABLE))
        and not layout_of(type(value)).is_test_case
    ]


def _without_definitions(variables: Mapping[Any, Any]) -> dict[Any, Any]:
    """A module's own data: its imports, functions and classes would crowd that out."""
    return {
        name: value
        for name, value in variables.items()
        if type(name) is str and name[:2] != "__" and not issubclass(type(value), _DEFINITIONS)
    }


def _was_cleared(code: CodeType, offset: int) -> bool:
    """Whether a frame without variables ought to have some, as after `traceback.clear_frames`."""
    if code.co_argcount or code.co_kwonlyargcount:
        return True
    for instruction in dis.get_instructions(code):
        if instruction.offset >= offset or instruction.opcode in dis.hasjrel:
            break
        if instruction.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            return True
    return False
