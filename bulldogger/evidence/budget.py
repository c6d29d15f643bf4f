"""How much time a run may spend on snapshots of exceptions that are then swallowed."""

from bulldogger.host.unpatched import real

Site = tuple[int, int]  # A handler: its code's id, and its offset.

_ALLOWANCE = 0.015  # Seconds, to start with.
_SHARE = 0.005  # Of the time that has passed, on top of that.
_PAUSE_PER_SECOND_SPENT = 1000


class Budget:
    """A handler's first snapshot is always allowed, and `eager` in each test while time lasts."""

    def __init__(self, eager: int) -> None:
        self._eager = eager
        self._started = real.monotonic()
        self._spent = 0.0
        self._handlers: set[Site] = set()
        self._taken: dict[Site, int] = {}  # In this test.
        self._paused_until: dict[Site, float] = {}

    def new_test(self) -> None:
        self._taken.clear()
        self._paused_until.clear()

    def allows(self, site: Site) -> bool:
        now = real.monotonic()
        if now < self._paused_until.get(site, 0.0):
            return False
        has_time = self._spent < _ALLOWANCE + (now - self._started) * _SHARE
        return has_time or site not in self._handlers

    def charge(self, site: Site, seconds: float) -> None:
        self._handlers.add(site)
        self._spent += seconds
        self._taken[site] = self._taken.get(site, 0) + 1
        if self._taken[site] >= self._eager:  # A hot loop must not use up what later tests need.
            self._paused_until[site] = real.monotonic() + seconds * _PAUSE_PER_SECOND_SPENT

    def refund(self, site: Site, seconds: float) -> None:
        """The exception has failed a test, so the time was well spent."""
        self._spent -= seconds
        self._handlers.discard(site)
        self._taken.pop(site, None)
        self._paused_until.pop(site, None)
