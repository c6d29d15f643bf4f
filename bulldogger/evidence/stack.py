"""Which frames of a traceback are worth showing."""

from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

from bulldogger.host.frames import callers, is_within
from bulldogger.project.layout import Project
from bulldogger.runners.registry import loaded

# Besides the runners' own packages.
_MACHINERY = (
    *("bulldogger", "hypothesis", "runpy", "contextlib"),
    *("importlib", "_frozen_importlib", "_frozen_importlib_external"),
)


class Place(NamedTuple):
    """A frame, and where in it the exception passed. The frame itself may have moved on."""

    frame: FrameType
    line: int
    offset: int

    @property
    def key(self) -> tuple[int, int, int]:
        """Finds this place again without holding the frame."""
        return id(self.frame), id(self.frame.f_code), self.line


def places_in(trace: TracebackType | None) -> list[Place]:
    """Innermost first, like every list of places."""
    places = []
    while trace is not None:
        places.append(Place(trace.tb_frame, trace.tb_lineno or 0, trace.tb_lasti))
        trace = trace.tb_next
    return places[::-1]


def places_from(frame: FrameType | None) -> list[Place]:
    """A running frame and its callers."""
    return [Place(each, each.f_lineno or 0, each.f_lasti) for each in callers(frame)]


def _is_machinery(module: str) -> bool:
    runners = (package for runner in loaded.values() for package in runner.packages)
    return is_within(module, (*_MACHINERY, *runners))


class Sieve:
    def __init__(self, project: Project, max_frames: int) -> None:
        self._project = project
        self._max_frames = max_frames
        self._machinery: dict[str, bool] = {}

    def is_machinery(self, frame: FrameType) -> bool:
        """Whether the frame belongs to a runner or to an assertion helper of a library."""
        file = frame.f_code.co_filename
        found = self._machinery.get(file)
        if found is None:
            # The spec has the real name of a module run by `python -m`.
            spec = dict.get(frame.f_globals, "__spec__")
            module = (
                spec.name if type(spec) is ModuleSpec else dict.get(frame.f_globals, "__name__")
            )
            found = not self._project.owns(file) and (
                dict.__contains__(frame.f_globals, "__unittest")
                or file.startswith("<doctest ")
                or (type(module) is str and _is_machinery(module))
            )
            self._machinery[file] = found
        return found or (
            "__tracebackhide__" in frame.f_code.co_varnames and not self._project.owns(file)
        )

    def is_app(self, place: Place) -> bool:
        return self._project.owns(place.frame.f_code.co_filename)

    def relevant(self, places: Sequence[Place], test_code: CodeType | None) -> list[Place]:
        """Without machinery, and without whatever called the outermost frame of the project."""
        shown = [place for place in places if not self.is_machinery(place.frame)]
        for end in range(len(shown), 0, -1):
            if self.is_app(shown[end - 1]) or shown[end - 1].frame.f_code is test_code:
                return shown[:end]
        return shown

    def kept(self, places: Sequence[Place], test_code: CodeType | None) -> list[int]:
        """Which positions fit the limit: the test's, the innermost, then the project's."""
        positions = range(len(places))
        if len(places) <= self._max_frames:
            return list(positions)
        own = [position for position in positions if places[position].frame.f_code is test_code]
        in_app = [position for position in positions if self.is_app(places[position])]
        wanted = [(own or positions)[-1], *positions[: self._max_frames // 2], *in_app, *positions]
        return sorted(list(dict.fromkeys(wanted))[: self._max_frames])
