"""The events of the running test, in a fixed amount of memory.

Each kind has a ring of its own, and so have its failures. A million log lines then push out
neither the one request nor the one error that came before them.
"""

from collections import deque
from collections.abc import Hashable
from types import FrameType
from typing import Any, TypeVar

from bulldogger.evidence.timeline.events import Event, Place
from bulldogger.evidence.timeline.named import Named, NamedSecrets
from bulldogger.host.notices import pass_on_signal
from bulldogger.host.unpatched import real
from bulldogger.project.layout import Project
from bulldogger.values.names import Names

E = TypeVar("E", bound=Event)

_RING = 30
_FOLDED_WITHIN = 8  # Events. A loop may make several kinds of query in each round.
_MOST_NOTES = 200


def put(table: dict[Any, Any], key: Hashable, value: Any, most: int = _MOST_NOTES) -> None:
    """Into a table that forgets its oldest entry."""
    table[key] = value
    while len(table) > most:
        try:
            del table[next(iter(table))]
        except (KeyError, RuntimeError) as error:  # Another thread is changing it too.
            pass_on_signal(error)
            return


class _Owned(dict[str, bool]):
    """Whether a file is the project's Python, for the price of a look-up.

    Jinja compiles a template under the template's name, with lines that are not the template's.
    """

    def __init__(self, project: Project) -> None:
        self._project = project

    def __missing__(self, file: str) -> bool:
        owned = self[file] = file.endswith(".py") and self._project.owns(file)
        return owned


class Timeline:
    def __init__(self, project: Project, names: Names) -> None:
        self.is_on = False
        self.owned = _Owned(project)
        self.total = 0
        self.withdrawn = 0  # Exceptions that were not swallowed after all.
        self.gaps: set[str] = set()  # The sources that we failed to follow.
        self.tables: dict[str, None] = {}  # Statements that create one, which outlast the test.
        self.named: dict[Named, None] = {}  # Variables that may be secrets.
        self.open: dict[int, Any] = {}  # Events that may yet learn more, by their object's id.
        self.requests = 0  # How many are under way.
        self._secrets = NamedSecrets(names)
        self._rings: dict[tuple[type, bool], deque[Event]] = {}
        self._recent: dict[Hashable, Any] = {}
        self._floor = 0

    def clear(self) -> None:
        if self.total:
            self.total, self.withdrawn = 0, 0
            for table in (self._rings, self._recent, self.named, self.open):
                table.clear()

    def set_floor(self, frame: FrameType | None) -> None:
        """As a test starts. A script that runs the tests, such as `manage.py`, is in none."""
        self._floor = 0
        nearest = self.nearest(frame)
        self._floor = id(nearest) if nearest else 0

    def nearest(self, frame: FrameType | None) -> FrameType | None:
        owned = self.owned
        while frame is not None and not owned[frame.f_code.co_filename]:
            frame = frame.f_back
        return None if id(frame) == self._floor else frame

    def here(self) -> Place | None:
        """The line of the project that led to the present call."""
        frame = self.nearest(real.getframe(1))
        return frame and self.place_of(frame, frame.f_lineno)

    def place_of(self, frame: FrameType, line: int | None) -> Place:
        """Also notes the frame's secrets: it may be gone before we come to hide them."""
        for named in self._secrets.in_frame(frame):
            put(self.named, named, None)
        return frame.f_code.co_filename, line or 0

    def repeated(self, key: Hashable) -> Any:
        """A recent event with this key, which now counts once more. None if there is none."""
        event = self._recent.get(key)
        if event is not None:
            event.count += 1
            self.total += 1
            event.number = self.total  # It stands where it last happened.
        return event

    def close(self, event: Event) -> None:
        """No later event is folded into it."""
        for key in [key for key, each in list(self._recent.items()) if each is event]:
            self._recent.pop(key, None)

    def add(
        self, event: E, place: Place | None, key: Hashable = None, *, has_failed: bool = False
    ) -> E:
        """Later events with the same `key` can be `repeated` instead."""
        self.total += 1
        event.number, event.count, event.place = self.total, 1, place
        self.keep(event, has_failed)
        if key is not None:
            put(self._recent, key, event, _FOLDED_WITHIN)
        return event

    def keep(self, event: Event, has_failed: bool) -> None:
        """Also for an event that turns out to be a failure."""
        ring = self._rings.get((type(event), has_failed))
        if ring is None:
            ring = self._rings[type(event), has_failed] = deque(maxlen=_RING)
        ring.append(event)

    def events(self) -> list[Event]:
        """Oldest first."""
        kept = {id(each): each for ring in list(self._rings.values()) for each in list(ring)}
        return sorted(kept.values(), key=lambda event: event.number)
