"""Read an exception, its frames and its causes into the fields of an evidence file."""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from types import CodeType

from bulldogger.base.terminal import printable
from bulldogger.evidence import clues
from bulldogger.evidence.comparison import (
    Comparison,
    Operands,
    compare,
    find_operands,
    is_array_assertion,
)
from bulldogger.evidence.effort import Effort
from bulldogger.evidence.fallback import missed
from bulldogger.evidence.frames import (
    FrameReader,
    Moment,
    ShownFrame,
    moment_of,
    moments,
    search_variables,
)
from bulldogger.evidence.snapshots import Key, Snapshots, Values
from bulldogger.evidence.stack import Place, Sieve, places_from, places_in
from bulldogger.host.paths import is_test_file
from bulldogger.model.documents import Json
from bulldogger.monitor.variables import variables_across_threads
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.runners.events import Failure, Scene
from bulldogger.runners.notes import NOTE_PREFIX
from bulldogger.values import exceptions
from bulldogger.values.classes import class_name, full_class_name
from bulldogger.values.classes import field as stored
from bulldogger.values.render import Renderer
from bulldogger.values.walk import Walk

_MOST_CAUSES = 30
_MOST_COUNTED_CAUSES = 100_000
_MOST_NOTES = 10
_MESSAGE_FACTOR = 5
_MOST_SWALLOWED_FRAMES = 4

# Learns the secrets of further fields, and returns what makes them, which may be called again.
More = Callable[[Walk], Callable[[], Json]]


@dataclass(frozen=True)
class Stack:
    frames: Sequence[ShownFrame]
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
        self._thread_reader = FrameReader(
            project, renderer, settings.max_locals, variables_across_threads
        )
        self.snapshots = Snapshots(self.sieve, settings.max_pending, self._snapshot)
        self._compared: tuple[Key, Comparison | None] | None = None

    def note_comparison(self, operands: Operands) -> None:
        """Rendered now, since the runner does not keep the two values."""
        frame = sys._getframe()
        while frame.f_back is not None and self.sieve.is_machinery(frame):
            frame = frame.f_back
        caller = Place(frame, frame.f_lineno or 0, frame.f_lasti)
        effort, renderer = Effort(self._redactor), self.wary_reader.renderer
        self.reader.search(frame, effort)
        # The text is scrubbed again as it is written, with all that we know by then.
        self._compared = (caller.key, compare(operands, caller, renderer, effort.walk))
        effort.walk.go_on()

    def failure(
        self, failure: Failure, test_code: CodeType | None, more: More = lambda walk: dict
    ) -> Json:
        effort = Effort(self._redactor)
        others = more(effort.walk)
        error = failure.error
        trace = failure.traceback or exceptions.traceback_of(error)
        places = _with_callers(places_in(trace), test_code if failure.subtest else None)
        search_variables(failure.fixtures, effort)
        scene = failure.scene or _syntax_error_scene(error)
        compared = functools.cache(lambda: self._comparison(failure, places, effort))

        def read() -> Json:
            stack = self._stack(error, places, test_code, effort, in_subtest=bool(failure.subtest))
            if scene is not None:
                stack = _with_scene(
                    stack, self.reader.read_scene(scene, effort), inner=not failure.scene
                )
            comparison = stack.comparison or compared()
            found = self._as_json(error, stack, effort)
            found["capture_mode"] = _capture_mode(found["frames"], self._is_degraded)
            if not stack.frames:
                found["frames_unavailable_reason"] = "evicted" if stack.evicted else "not_captured"
            elif stack.evicted:
                found["snapshot_evicted"] = True
            if comparison is not None:
                found["comparison"] = comparison.as_json(self._redactor)
            return found | self._causes(error, effort) | others()

        return effort.searched_body(read)

    def without_frames(self, error: BaseException, reason: str) -> Json:
        effort = Effort(self._redactor)
        return effort.searched_body(lambda: missed(self._exception(error, [], effort), reason))

    def stray(self, error: BaseException) -> Json:
        """An exception that has failed no test, so that none of its code may run."""
        places = places_in(exceptions.traceback_of(error))
        effort = Effort(self._redactor)
        effort.messages[id(error)] = None

        def read() -> Json:
            stack = self._stack(error, places, None, effort, reader=self.wary_reader)
            return self._as_json(error, stack, effort)

        found = effort.searched_body(lambda: {"capture_mode": "", **read()})
        return {key: each for key, each in found.items() if not key.startswith("capture_")}

    def swallowed(self, error: BaseException) -> tuple[list[Json], bool]:
        """The project's frames, and whether the search for their secrets came to its end.

        The test may well pass, so the search is short, and no library's frame is read.
        """
        inner = places_in(exceptions.traceback_of(error))
        callers = places_from(inner[-1].frame.f_back) if inner else []
        callers = [*takewhile(lambda each: not self.sieve.is_machinery(each.frame), callers)]
        own = [place for place in inner + callers if self._is_under_test(place, inner)]
        own = own[:_MOST_SWALLOWED_FRAMES]
        effort, reader = Effort(self._redactor), self.wary_reader
        self._search(own, reader, effort)
        moment = moments(own, None, in_subtest=False)

        def read() -> list[ShownFrame]:
            return [reader.read(place, moment(place), effort) for place in own]

        frames = [reader.locate(place) for place in inner[:1] if place not in own]
        frames += [*map(reader.locate, own)] if self._is_degraded else effort.settled(read)
        listed = [reader.as_json(frame, index) for index, frame in enumerate(frames)]
        return listed, effort.walk.is_complete

    def _is_under_test(self, place: Place, raised_in: list[Place]) -> bool:
        """Or of the test itself, if the exception got there."""
        path = self._project.relative(place.frame.f_code.co_filename)
        return self.sieve.is_app(place) and (place in raised_in or not is_test_file(path))

    def running(self, places: Sequence[Place], test_code: CodeType | None, effort: Effort) -> Json:
        """The frames of a thread or task as they are now."""
        shown = self.sieve.relevant(places, test_code) or list(places)
        self._search(shown, self._thread_reader, effort)
        frames = self._read(shown, test_code, self._thread_reader, effort, lambda place: "hang")
        return self._frames_json(Stack(list(frames.values()), list(frames), len(shown)))

    def _as_json(self, error: BaseException, stack: Stack, effort: Effort) -> Json:
        found = self._frames_json(stack)
        return {"exception": self._exception(error, found["frames"], effort), **found}

    def _exception(self, error: BaseException, frames: list[Json], effort: Effort) -> Json:
        limit = _MESSAGE_FACTOR * self._settings.max_value_length
        message = self._message(error, effort)
        if effort.is_new(error):
            clues.learn_from_message(effort.walk, message)
            effort.walk.search(error)
            effort.walk.go_on()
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

    def _message(self, error: BaseException, effort: Effort) -> str:
        if id(error) not in effort.messages:
            effort.messages[id(error)] = _guarded_str(error)
        message = effort.messages[id(error)]
        if message is None:
            return exceptions.message_from_arguments(error, self.wary_reader.renderer)
        return message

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
        # Frames that are left out, such as pydantic's, may hold the secret that the message has.
        self._search(places[: places.index(shown[-1]) + 1] if shown else [], self.reader, effort)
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
        earlier: dict[Key, ShownFrame] | None = None,
    ) -> dict[int, ShownFrame]:
        """The frames that fit the limit, by position."""
        frames = {}
        for position in self.sieve.kept(shown, test_code):
            place = shown[position]
            if earlier and place.key in earlier:
                frames[position] = earlier[place.key]
            elif frames and (self._is_degraded or not effort.may_read_on()):
                frames[position] = reader.locate(place)
            else:
                frames[position] = reader.read(place, moment(place), effort)
        return frames

    def _search(self, places: Sequence[Place], reader: FrameReader, effort: Effort) -> None:
        """Learn the secrets in and around these frames, before any of them is read."""
        walk = effort.walk
        for place in places:
            frame = place.frame
            if self.sieve.is_app(place):
                if effort.is_new(frame.f_globals) and type(frame.f_globals) is dict:
                    walk.learn_names(frame.f_globals)
                if effort.is_new(frame.f_code):
                    clues.learn_from_globals(walk, frame)
                    clues.learn_columns(walk, frame.f_code)
                    if reader is self.reader:  # Another thread's frame needs more care to read.
                        clues.learn_from_assignments(walk, place)
            reader.search(frame, effort)
        walk.go_on()

    def _frames_json(self, stack: Stack) -> Json:
        frames = list(stack.frames)
        if self._is_degraded or any(frame.variables is None for frame in frames):
            frames[1:] = [ShownFrame(f.file, f.line, f.label, None, f.source) for f in frames[1:]]
        listed = [self.reader.as_json(frame, index) for index, frame in enumerate(frames)]
        found: Json = {"frames": listed}
        if stack.total > len(listed):
            found["frames_omitted"] = stack.total - len(listed)
            following = [*stack.positions[1:], stack.total]
            for frame, position, after in zip(listed, stack.positions, following, strict=True):
                if after - position > 1:
                    frame["callers_omitted"] = after - position - 1
        return found

    def _comparison(
        self, failure: Failure, places: list[Place], effort: Effort
    ) -> Comparison | None:
        if failure.compared is not None:
            return compare(Operands(*failure.compared), None, self.reader.renderer, effort.walk)
        return self._failed_equality(failure.error, places, self.reader.renderer, effort)

    def _failed_equality(
        self, error: BaseException, places: list[Place], renderer: Renderer, effort: Effort
    ) -> Comparison | None:
        if not issubclass(type(error), AssertionError):
            return None
        # NumPy and pandas do not hide all the frames beneath their assertions.
        inside = max(
            (at for at, place in enumerate(places) if is_array_assertion(place)), default=-1
        )
        outside = places[inside + 1 :]
        caller = next((each for each in outside if not self.sieve.is_machinery(each.frame)), None)
        if caller is None:
            return None
        if caller is not places[0]:
            clues.learn_from_assertion(effort.walk, places[places.index(caller) - 1], caller)
        if self._compared is not None and self._compared[0] == caller.key:
            return self._compared[1]
        operands = find_operands(places, caller)
        return compare(operands, caller, renderer, effort.walk) if operands else None

    def _causes(self, error: BaseException, effort: Effort) -> Json:
        causes: list[Json] = []
        met = {id(error)}
        waiting: list[tuple[str, BaseException, int | None]]
        waiting = [(*link, None) for link in exceptions.linked_to(error)]
        omitted = 0
        for relation, other, parent in islice(waiting, _MOST_COUNTED_CAUSES):
            if id(other) in met:
                continue
            met.add(id(other))
            if len(causes) < _MOST_CAUSES:
                places = places_in(exceptions.traceback_of(other))
                stack = self._stack(other, places, None, effort, was_caught=True)
                cause = {"relation": relation, "of": parent, **self._as_json(other, stack, effort)}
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

        effort, reader = Effort(self._redactor, searches=False), self.wary_reader
        for position in self.sieve.kept(shown, None):
            reader.search(shown[position].frame, effort)
        comparison = self._failed_equality(error, inner, reader.renderer, effort)

        def read() -> Values:
            frames = self._read(shown, None, reader, effort, moment)
            by_key = {shown[position].key: frame for position, frame in frames.items()}
            return Values(by_key, comparison, self._redactor.generation)

        return effort.settled(read)


def _guarded_str(error: BaseException) -> str | None:
    """The one piece of project code that we run; the runner is about to run it anyway."""
    try:
        return str.__str__(str(error))
    except KeyboardInterrupt:
        raise
    except BaseException:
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


def _with_scene(stack: Stack, scene: ShownFrame, *, inner: bool) -> Stack:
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
