"""A thread that samples each running loop, and reports the long steps.

A probe sees `time.sleep(1)`, but not `slow_hash(data)`, and to time every step would slow them all.
So this thread looks at the loop's stack every few ticks, a tick being a tenth of the threshold. Two
samples that find the same frame in the same turn of the loop have found one step, and the time
between them is charged to the line that it stands at. Past the threshold, that step is a stall.

A C call that holds the GIL can be seen only in the moment after it returns, so this thread looks
first whenever it gets the GIL. It lives only while a loop runs.
"""

from _thread import RLock
from collections.abc import Callable
from dataclasses import dataclass
from sys import _current_frames, getswitchinterval  # Bound early, past any mock.
from types import FrameType

from bulldogger.audit.runtime.attribution import Attribution
from bulldogger.audit.runtime.clocks import ClockReading, ThreadClocks, time_held
from bulldogger.audit.runtime.cpu_alarm import CpuAlarm, when_signal_is_taken, without_handler
from bulldogger.audit.runtime.loops import RunningLoop
from bulldogger.audit.runtime.session_writer import SessionWriter
from bulldogger.audit.runtime.stacks import outermost_first
from bulldogger.audit.runtime.stalls import SampledStep
from bulldogger.host import notices
from bulldogger.host.patching import Patcher
from bulldogger.host.ticker import Ticker
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json

_SHORTEST_TICK, _LONGEST_TICK = 0.001, 0.05
# Each sample takes the GIL from the loop, so they come a tick apart only once a step is slow.
_TICKS_AT_EASE = 4
_TICKS_LOCKED_OUT = 7
_MOST_SECOND_LOOKS = 3


@dataclass
class _Watch:
    loop: RunningLoop
    clocks: ThreadClocks
    last: ClockReading
    step: SampledStep | None = None


@dataclass(frozen=True)
class WatchdogCallbacks:
    on_stall: Callable[[Json], None]
    write_counts: Callable[[], None]
    on_thread_gone: Callable[[RunningLoop], None]


class StallWatchdog:
    def __init__(
        self,
        threshold: float,
        writer: SessionWriter,
        attribution: Attribution,
        guard: notices.guard,
        callbacks: WatchdogCallbacks,
    ) -> None:
        self._threshold = threshold
        self._tick = min(max(threshold / 10, _SHORTEST_TICK), _LONGEST_TICK)
        self._writer = writer
        self._attribution = attribution
        self._guard = guard
        self._callbacks = callbacks
        self._looked_at = 0.0
        self._pause = _TICKS_AT_EASE * self._tick
        self._alarm = CpuAlarm(_TICKS_LOCKED_OUT * self._tick)
        self.reset()

    def install(self, patcher: Patcher) -> None:
        def remove_alarm() -> None:
            with self._lock:
                self._alarm.remove()

        when_signal_is_taken(patcher, remove_alarm)

    def reset(self) -> None:
        """Start afresh, as a forked child must."""
        self._lock = RLock()
        self._watches: dict[int, _Watch] = {}
        self._ticker: Ticker | None = None
        self._wakeups = 0
        self._alarm.reset()

    def watch(self, loop: RunningLoop) -> None:
        """On the loop's thread."""
        loop.count_turns(self._tick)
        self._alarm.create()
        clocks = ThreadClocks()
        with self._lock:
            self._push_back_alarm(loop)
            self._start_ticker()
            # The wake-ups that matter are the watchdog's, not those of this thread.
            self._watches[loop.thread] = _Watch(
                loop, clocks, clocks.read()._replace(wakeups=self._wakeups)
            )

    def release(self, loop: RunningLoop) -> None:
        with self._lock:
            if loop.thread == self._alarm.thread:
                self._alarm.disarm()
            if (watch := self._watches.pop(loop.thread, None)) is not None:
                self._finish(watch, real.monotonic())

    def unfinished(self) -> list[Json]:
        """The stalls that are under way, or have ended since the last sample."""
        with self._lock:
            now = real.monotonic()
            steps = [watch.step for watch in self._watches.values() if watch.step]
            return [
                step.fields(min(now, step.seen + self._tick) - step.began, self._threshold)
                for step in steps
                if step.stall_id
            ]

    def resume(self) -> None:
        with self._lock:
            if self._watches:
                self._start_ticker()

    def pause(self) -> None:
        """End the thread. Python warns of a fork while any other is alive."""
        with self._lock:
            if (ticker := self._ticker) is None:
                return
            ticker.dismiss()
        ticker.join()

    def close(self) -> None:
        self.pause()
        with self._lock:
            self._alarm.remove()
            watches, self._watches = self._watches, {}
            for watch in watches.values():
                self._finish(watch, real.monotonic())

    def _start_ticker(self) -> None:
        if self._ticker is None or self._ticker.is_dismissed:
            self._wakeups = 0
            self._ticker = Ticker(self._work)

    def _work(self) -> float:
        """Returns how long to sleep."""
        with self._guard:
            self._look()
            self._callbacks.write_counts()
            self._writer.flush(on_regaining_gil=self._look)
            # The loop may also have taken the GIL from us, and have just given it back.
            for _ in range(_MOST_SECOND_LOOKS):
                if real.monotonic() - self._looked_at > self._tick:
                    self._look()
        with self._lock:
            is_slow = any(x.step and x.step.is_placed for x in self._watches.values())
        self._pause = self._tick if is_slow else _TICKS_AT_EASE * self._tick
        return self._pause

    def _look(self) -> None:
        self._looked_at = real.monotonic()
        with self._lock:
            if self._ticker is None or self._ticker.is_dismissed:
                return
            if not self._watches:
                self._ticker.dismiss()
            for watch in list(self._watches.values()):
                self._look_at(watch)

    def _push_back_alarm(self, loop: RunningLoop) -> None:
        if loop.thread == self._alarm.thread:
            self._alarm.push_back()

    def _look_at(self, watch: _Watch) -> None:
        self._push_back_alarm(watch.loop)
        try:
            reading = watch.clocks.read()
            seen = self._sample(watch, reading)
        except (OSError, _ThreadGone):  # A hub does not stop before its thread ends.
            self.release(watch.loop)
            self._callbacks.on_thread_gone(watch.loop)
            return
        if seen is not watch.step:
            self._finish(watch, reading.wall)
        watch.step, watch.last = seen, reading
        self._wakeups = reading.wakeups
        if seen and seen.held >= self._threshold:
            self._announce(seen, seen.seen - seen.began)

    def _sample(self, watch: _Watch, reading: ClockReading) -> SampledStep | None:
        loop, step = watch.loop, watch.step
        innermost = _current_frames().get(loop.thread)
        if innermost is None and loop.kind != "gevent":
            raise _ThreadGone
        frames = loop.step(outermost_first(without_handler(innermost)))
        if not frames:
            return None
        identity = (loop.turn(), id(frames[0]))
        instruction = (id(frames[-1]), frames[-1].f_lasti)
        was_marked = _mark(frames[0])
        if step is not None and step.identity == identity and was_marked:
            is_stuck = instruction == step.instruction
            held = time_held(watch.last, reading, self._pause, is_stuck=is_stuck)
            step.sample(loop, frames, reading.wall, held, self._attribution)
        else:
            span, held = self._time_so_far(watch, reading, loop.turn_began(frames))
            step = SampledStep(identity, reading.wall - span)
            if span > self._tick:
                step.sample(loop, frames, reading.wall, held, self._attribution)
            else:  # Nearly every step is gone by the next sample, and not worth a closer look.
                step.held = held
        step.instruction = instruction
        return step

    def _time_so_far(
        self, watch: _Watch, reading: ClockReading, turn_began: float
    ) -> tuple[float, float]:
        """How long a step that we see for the first time has run, and how much of that counts."""
        span = max(reading.wall - max(turn_began, watch.last.wall), 0)
        if turn_began < watch.last.wall:  # It began at some moment after the last sample.
            span -= min(span, self._pause) / 2
        held = min(span, time_held(watch.last, reading, self._pause, is_stuck=False))
        is_explained = held > span / 4 or span < 2 * self._pause
        return (span if is_explained else held), held

    def _finish(self, watch: _Watch, now: float) -> None:
        step, watch.step = watch.step, None
        if step is None or not step.is_placed:
            return
        # It ended at some moment before the next sample was due.
        tail = min(now - step.seen, self._tick + getswitchinterval()) / 2
        if step.held + tail >= self._threshold:
            duration = step.seen + tail - step.began
            self._announce(step, duration)
            fields = step.fields(duration, self._threshold)
            self._writer.write("stall_completed", fields)
            self._callbacks.on_stall(fields)

    def _announce(self, step: SampledStep, so_far: float) -> None:
        if step.stall_id is None and step.is_placed:
            step.stall_id = self._writer.next_id()
            self._writer.write("stall_started", step.fields(so_far, self._threshold))


class _ThreadGone(Exception):
    pass


def _mark(frame: FrameType) -> bool:
    """Returns whether the frame was marked before.

    A new frame often gets the `id` of the last one, and to hold that one would keep the step's
    variables alive. `f_trace` is the one slot of a frame that can be written to no effect.
    """
    if frame.f_trace is not None:
        return True
    frame.f_trace = _ignore
    return False


def _ignore(frame: FrameType, event: str, argument: object) -> None:
    pass
