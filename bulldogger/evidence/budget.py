"""How much time a run may spend on snapshots of exceptions that are then swallowed."""

from bulldogger.unpatched import real

Site = tuple[int, int, int]  # A handler (its code's id and offset), and the exception class's id.

_ALLOWANCE = 0.02  # Seconds, to start with.
_SHARE = 0.005  # Of the time that has passed, on top of that.
_EAGER_SNAPSHOTS = 4
_PAUSE_PER_SECOND_SPENT = 1000


class Budget:
    """A handler's first snapshot is always allowed. One that keeps swallowing waits its turn."""

    def __init__(self) -> None:
        self._started = real.monotonic()
        self._spent = 0.0
        self._sites: dict[Site, tuple[int, float]] = {}  # Snapshots so far, and their seconds.
        self._handlers: set[tuple[int, int]] = set()
        self._paused_until: dict[Site, float] = {}

    def allows(self, site: Site) -> bool:
        now = real.monotonic()
        if now < self._paused_until.get(site, 0.0):
            return False
        has_time = self._spent < _ALLOWANCE + (now - self._started) * _SHARE
        return has_time or site[:2] not in self._handlers

    def charge(self, site: Site, seconds: float) -> None:
        taken, spent = self._sites.get(site, (0, 0.0))
        self._sites[site] = (taken + 1, spent + seconds)
        self._handlers.add(site[:2])
        self._spent += seconds
        if taken + 1 >= _EAGER_SNAPSHOTS:
            self._paused_until[site] = real.monotonic() + seconds * _PAUSE_PER_SECOND_SPENT

    def refund(self, site: Site) -> None:
        """One of its exceptions has failed a test, so the time was well spent."""
        self._spent -= self._sites.pop(site, (0, 0.0))[1]
        self._paused_until.pop(site, None)
        self._handlers.discard(site[:2])
