"""How much of the time between two samples a step can be blamed for.

A late sample has several causes. The loop's thread may have held the GIL in one long C call,
which is a stall. Or another thread held it, or the process was stopped, or got no CPU. The
clocks of the threads tell these apart, and so does the watchdog's own wait for the GIL: in a
process that is running, that wakes it once in each switch interval.
"""

import sys
import time
from sys import getswitchinterval
from typing import NamedTuple

from bulldogger.host.unpatched import real

if sys.platform == "linux":
    from resource import RUSAGE_THREAD, getrusage

_GRACE = 0.02  # Seconds by which busy threads may delay a sample.
_IDLE_SHARE = 0.05  # Of a core. The watchdog itself takes less.


class ClockReading(NamedTuple):
    wall: float
    loop_cpu: float
    process_cpu: float
    wakeups: int


class ThreadClocks:
    """Make it on the loop's thread, and read it on the watchdog's."""

    # Bound early and on a class, past any mock. That goes for `sys.platform` too.
    _process_time = time.process_time

    if sys.platform == "linux":
        _clock_of, _clock_gettime = time.pthread_getcpuclockid, time.clock_gettime

        def __init__(self) -> None:
            self._clock = ThreadClocks._clock_of(real.get_ident())

        def read(self) -> ClockReading:
            """Raises `OSError` once the loop's thread has ended."""
            process, wakeups = ThreadClocks._process_time(), getrusage(RUSAGE_THREAD).ru_nvcsw
            return ClockReading(
                real.monotonic(), ThreadClocks._clock_gettime(self._clock), process, wakeups
            )

    else:

        def read(self) -> ClockReading:
            process = ThreadClocks._process_time()
            return ClockReading(real.monotonic(), process, process, 0)


def time_held(before: ClockReading, after: ClockReading, pause: float, *, is_stuck: bool) -> float:
    """The watchdog slept for `pause`. `is_stuck`: both samples found the same instruction."""
    gap = after.wall - before.wall
    computing = after.loop_cpu - before.loop_cpu
    other_threads = after.process_cpu - before.process_cpu - computing
    if other_threads < max(computing, gap * _IDLE_SHARE):  # Nobody else can have had the GIL.
        waiting = pause + max(after.wakeups - before.wakeups, 1) * getswitchinterval()
    else:
        waiting = 0
    return min(gap, max(computing, waiting, pause + _GRACE if is_stuck else 0))
