"""Read an exception, its frames and its causes into the fields of an evidence file."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, TypeVar

from bulldogger.evidence import clues
from bulldogger.evidence.comparison import Comparison, compare, find_operands
from bulldogger.evidence.frames import Frame, FrameReader, Moment, moment_of, moments
from bulldogger.evidence.snapshots import Key, Snapshots, Values
from bulldogger.evidence.stack import Place, Sieve, places_from, places_in
from bulldogger.host.unpatched import real
from bulldogger.monitor.frames import variables_across_threads
from bulldogger.project import Project
from bulldogger.runners.events import Failure, Scene
from bulldogger.runners.notes import NOTE_PREFIX
from bulldogger.settings import Settings
from bulldogger.terminal import printable
from bulldogger.values import exceptions
from bulldogger.values.classes import class_name, full_class_name
from bulldogger.values.classes import field as stored
from bulldogger.values.render import Renderer
from bulldogger.values.screen import search

_MOST_CAUSES = 30
_MOST_NOTES = 10
_MOST_UNSHOWN_FRAMES = 50  # That are searched for secrets.
_MESSAGE_FACTOR = 5
_WORK_SECONDS = 0.4

Json = dict[str, Any]
T = TypeVar("T")


@dataclass
class Effort:
    """What one capture shares between its frames."""

    deadline: float = field(default_factory=lambda: real.monotonic() + _WORK_SECONDS)
    rendered: dict[int, Any] = field(default_factory=dict)
    searched: set[int] = field(default_factory=set)  # The ids of modules and code.


@dataclass(frozen=True)
class Stack:
    frames: Sequence[Frame]
    positions: Sequence[int]  # Of each frame among those worth showing.
    total: int
    evicted: bool = False
    comparison: Comparison | None = None


class Capturer:
    def __init__(self, project: Project, settings: Settings, renderer: Renderer) -> None:
        self._project = project
        self._settings = settings
        self._redactor = renderer.redactor
        self.sieve = Sieve(project, settings.max_frames)
        # Trusted reprs may run only once a test has failed, so never for a snapshot.
        trusting = Renderer(renderer.redactor, renderer.max_length, settings.trust_repr)
        self.reader = FrameReader(project, trusting, settings.max_locals)
        self.wary_reader = FrameReader(project, renderer, settings.max_locals)
        hasty = Renderer(renderer.redactor, renderer.max_length, search_cuts=False)
        self._hasty_reader = FrameReader(project, hasty, settings.max_locals)
        self._thread_reader = FrameReader(
            project, renderer, settings.max_locals, variables_across_threads
        )
        self.snapshots = Snapshots(self.sieve, settings.max_pending, self._snapshot)
        self._compared: tuple[Key, Comparison | None] | None = None

    def settled(self, read: Callable[[], T]) -> T:
        """Read again if that taught us a secret, which text made before then could hold."""
        self._redactor.learn_environment()
        for _ in range(2):
            generation = self._redactor.generation
            result = read()
            if self._redactor.generation == generation:
                return result
        return read()

    def note_comparison(self, left: Any, right: Any) -> None:
        """Rendered now, since the runner does not keep the two values."""
        frame = sys._getframe()
        while frame.f_back is not None and self.sieve.is_machinery(frame):
            frame = frame.f_back
        caller = Place(frame, frame.f_lineno or 0, frame.f_lasti)
        self.reader.learn_from(frame)
        renderer = self.wary_reader.renderer
        self._compared = (caller.key, self.settled(lambda: compare(left, right, caller, renderer)))

    def failure(self, failure: Failure, test_code: CodeType | None, messages: Json) -> Json:
        """`messages` keeps each `str(error)` between passes, so that it runs once."""
        effort = Effort()
        error = failure.error
        trace = failure.traceback or exceptions.traceback_of(error)
        places = _with_callers(places_in(trace), test_code if failure.subtest else None)
        scene = failure.scene or _syntax_error_scene(error)
        stack = self._stack(error, places, test_code, effort, in_subtest=bool(failure.subtest))
        if scene is not None:
            stack = _with_scene(stack, self.reader.read_scene(scene), inner=not failure.scene)
        comparison = stack.comparison or self._comparison(failure, places)
        found = self.as_json(error, stack, messages)
        found["capture_mode"] = _capture_mode(found["frames"], self._is_degraded)
        if not stack.frames:
            found["frames_unavailable_reason"] = "evicted" if stack.evicted else "not_captured"
        elif stack.evicted:
            found["snapshot_evicted"] = True
        if comparison is not None:
            found["comparison"] = comparison.as_json(self._redactor)
        return found | self._causes(error, effort, messages)

    def stray(self, error: BaseException) -> Json:
        """An exception that has failed no test, so that none of its code may run."""
        places = places_in(exceptions.traceback_of(error))
        stack = self._stack(error, places, None, Effort(), reader=self.wary_reader)
        return self.as_json(error, stack, None)

    def running(self, places: Sequence[Place], test_code: CodeType | None) -> Json:
        """The frames of a thread or task as they are now."""
        shown = self.sieve.relevant(places, test_code) or list(places)
        frames = self._read(shown, test_code, self._thread_reader, Effort(), lambda place: "hang")
        return self._frames_json(Stack(list(frames.values()), list(frames), len(shown)))

    def as_json(self, error: BaseException, stack: Stack, messages: Json | None) -> Json:
        found = self._frames_json(stack)
        return {"exception": self.exception(error, found["frames"], messages), **found}

    def exception(self, error: BaseException, frames: list[Json], messages: Json | None) -> Json:
        limit = _MESSAGE_FACTOR * self._settings.max_value_length
        search(self._redactor, error)
        message = self._message(error, messages)
        clues.learn_from_message(self._redactor, message)
        text = printable(self._redactor.scrub_message(message, limit))
        notes = [note for note in exceptions.notes_of(error) if not note.startswith(NOTE_PREFIX)]
        found: Json = {
            "class": class_name(type(error)),
            "qualified_class": full_class_name(type(error)),
            "message": text[:limit],
            "backtrace": [f"{each['path']}:{each['line']} in {each['label']}" for each in frames],
            "notes": [
                printable(self._redactor.scrub_message(note, limit)) + "…" * (len(note) > limit)
                for note in notes[:_MOST_NOTES]
            ],
        }
        if max(len(message), len(text)) > limit:
            found |= {"message_truncated": True, "message_original_length": len(message)}
        if len(notes) > _MOST_NOTES:
            found["notes_omitted"] = len(notes) - _MOST_NOTES
        return found

    @property
    def _is_degraded(self) -> bool:
        return self._settings.frame_source == "degraded"

    def _message(self, error: BaseException, messages: Json | None) -> str:
        if messages is not None:
            key = str(id(error))
            if key not in messages:
                messages[key] = _guarded_str(error)
            if messages[key] is not None:
                return str(messages[key])
        return exceptions.message_from_arguments(error, self.wary_reader.renderer)

    def _stack(
        self,
        error: BaseException,
        places: list[Place],
        test_code: CodeType | None,
        effort: Effort,
        *,
        reader: FrameReader | None = None,
        in_subtest: bool = False,
        was_caught: bool = False,
    ) -> Stack:
        snapshot = self.snapshots.claim(error)
        evicted = snapshot is not None and snapshot.values is None
        values = snapshot.values if snapshot else None
        earlier = dict(values.frames) if values else {}
        if values and values.generation != self._redactor.generation:
            earlier = {key: frame.rescrubbed(self._redactor) for key, frame in earlier.items()}
        comparison = values.comparison if values else None
        if not places:
            return Stack(
                list(earlier.values()), range(len(earlier)), len(earlier), evicted, comparison
            )

        shown = self.sieve.relevant(places, test_code)
        # The frame that caught a cause went on to do other things.
        moment = moments(shown, places[-1] if was_caught else None, in_subtest=in_subtest)
        frames = self._read(shown, test_code, reader or self.reader, effort, moment, earlier)
        return Stack(list(frames.values()), list(frames), len(shown), evicted, comparison)

    def _read(
        self,
        shown: list[Place],
        test_code: CodeType | None,
        reader: FrameReader,
        effort: Effort,
        moment: Callable[[Place], Moment],
        earlier: dict[Key, Frame] | None = None,
    ) -> dict[int, Frame]:
        """The frames that fit the limit, by position."""
        frames = {}
        for position in self.sieve.kept(shown, test_code):
            place = shown[position]
            if earlier and place.key in earlier:
                reader.search(place)
                frames[position] = earlier[place.key]
            elif frames and (self._is_degraded or real.monotonic() > effort.deadline):
                reader.learn_from(place.frame)
                frames[position] = reader.locate(place)
            else:
                frames[position] = reader.read(place, moment(place), effort.rendered)
            if reader is not self._hasty_reader and self.sieve.is_app(place):
                self._learn_around(place, effort)
        if len(frames) < len(shown):
            unshown = [place for position, place in enumerate(shown) if position not in frames]
            for place in unshown[-_MOST_UNSHOWN_FRAMES:]:
                reader.learn_from(place.frame)
        return frames

    def _learn_around(self, place: Place, effort: Effort) -> None:
        module, code = place.frame.f_globals, place.frame.f_code
        if id(module) not in effort.searched:
            self.reader.learn(module if type(module) is dict else {})
        if id(code) not in effort.searched:
            clues.learn_from_globals(self._redactor, place.frame)
        effort.searched |= {id(module), id(code)}

    def _frames_json(self, stack: Stack) -> Json:
        frames = list(stack.frames)
        if self._is_degraded or any(frame.variables is None for frame in frames):
            frames[1:] = [Frame(f.file, f.line, f.label, None, f.source) for f in frames[1:]]
        listed = [self.reader.as_json(frame, index) for index, frame in enumerate(frames)]
        found: Json = {"frames": listed}
        if stack.total > len(listed):
            found["frames_omitted"] = stack.total - len(listed)
            following = [*stack.positions[1:], stack.total]
            for frame, position, after in zip(listed, stack.positions, following, strict=True):
                if after - position > 1:
                    frame["callers_omitted"] = after - position - 1
        return found

    def _comparison(self, failure: Failure, places: list[Place]) -> Comparison | None:
        if failure.compared is not None:
            return compare(*failure.compared, None, self.reader.renderer)
        return self._failed_equality(failure.error, places, self.reader.renderer)

    def _failed_equality(
        self, error: BaseException, places: list[Place], renderer: Renderer
    ) -> Comparison | None:
        if not issubclass(type(error), AssertionError):
            return None
        caller = next((place for place in places if not self.sieve.is_machinery(place.frame)), None)
        if caller is None:
            return None
        if caller is not places[0]:
            clues.learn_from_assertion(self._redactor, places[places.index(caller) - 1], caller)
        if self._compared is not None and self._compared[0] == caller.key:
            return self._compared[1]
        operands = find_operands(places, caller)
        return compare(*operands, caller, renderer) if operands else None

    def _causes(self, error: BaseException, effort: Effort, messages: Json) -> Json:
        causes: list[Json] = []
        met = {id(error)}
        waiting: list[tuple[str, BaseException, int | None]]
        waiting = [(*link, None) for link in exceptions.linked_to(error)]
        omitted = 0
        for relation, other, parent in waiting:
            if id(other) in met:
                continue
            met.add(id(other))
            if len(causes) < _MOST_CAUSES:
                places = places_in(exceptions.traceback_of(other))
                stack = self._stack(other, places, None, effort, was_caught=True)
                cause = {"relation": relation, "of": parent, **self.as_json(other, stack, messages)}
                causes.append(cause | ({"snapshot_evicted": True} if stack.evicted else {}))
            else:
                omitted += 1
            waiting += [(*link, len(causes) - 1) for link in exceptions.linked_to(other)]
        return {"causes": causes, **({"causes_omitted": omitted} if omitted else {})}

    def _snapshot(self, error: BaseException, offset: int | None) -> Values | None:
        """The raise's frames and their callers, as a handler at `offset` is about to run."""
        inner = places_in(exceptions.traceback_of(error))
        if not any(map(self.sieve.is_app, inner)):
            return None
        handling = inner[-1]
        shown = self.sieve.relevant(inner + places_from(handling.frame.f_back), None)
        unwound = {id(place) for place in inner}

        def moment(place: Place) -> Moment:
            if id(place) not in unwound or (place is handling and offset is None):
                return "raise"
            return moment_of(place, until=offset if place is handling else None)

        def read() -> Values:
            frames = self._read(shown, None, self._hasty_reader, Effort(), moment)
            comparison = self._failed_equality(error, inner, self.wary_reader.renderer)
            by_key = {shown[position].key: frame for position, frame in frames.items()}
            return Values(by_key, comparison, self._redactor.generation)

        return self.settled(read)


def _guarded_str(error: BaseException) -> str | None:
    """The one piece of project code that we run; the runner is about to run it anyway."""
    try:
        return str.__str__(str(error))
    except (Exception, SystemExit):
        return None


def _with_callers(places: list[Place], test_code: CodeType | None) -> list[Place]:
    """A subtest's traceback ends at its `with`, which may be in a helper of the test."""
    if not places or test_code is None or any(p.frame.f_code is test_code for p in places):
        return places
    callers = places_from(places[-1].frame.f_back)
    ends = [end for end, place in enumerate(callers, 1) if place.frame.f_code is test_code]
    return places + callers[: ends[0]] if ends else places


def _syntax_error_scene(error: BaseException) -> Scene | None:
    if not issubclass(type(error), SyntaxError):
        return None
    file, line, text = (stored(error, name) for name in ("filename", "lineno", "text"))
    if type(file) is not str or type(line) is not int or file.startswith("<"):
        return None
    return Scene(file, line, "<module>", text.strip() if type(text) is str else "")


def _with_scene(stack: Stack, scene: Frame, *, inner: bool) -> Stack:
    if inner:
        frames, positions = [scene, *stack.frames], [0, *(p + 1 for p in stack.positions)]
    else:
        frames, positions = [*stack.frames, scene], [*stack.positions, stack.total]
    return Stack(frames, positions, stack.total + 1, stack.evicted, stack.comparison)


def _capture_mode(frames: list[Json], forced_degraded: bool) -> str:
    if not frames:
        return "missed"
    is_degraded = forced_degraded or any("locals" not in frame for frame in frames)
    return "degraded" if is_degraded else "capture_frames"
