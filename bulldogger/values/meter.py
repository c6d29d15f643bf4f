"""The limit on the work that one job may spend on the host's values."""

from bulldogger.host.unpatched import real

# A step is about what it takes to look at one item: a third of a microsecond.
OPENING = 25  # What it costs to open a value, before its items.

# Steps give the same result on any machine. The clock is for a library that is slow to answer.
_MOST_SECONDS = 5.0


class Meter:
    __slots__ = ("_deadline", "left")

    def __init__(self, steps: int) -> None:
        self.left = steps
        self._deadline = real.monotonic() + _MOST_SECONDS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if real.monotonic() > self._deadline:
            self.left = 0

    @property
    def is_spent(self) -> bool:
        return self.left <= 0
