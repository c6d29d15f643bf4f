"""What the test writes to stdout and stderr, whether or not the runner captures it.

The streams stay the objects that they are. For the length of a test, each has a `write` of its own.
"""

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial, update_wrapper
from types import FrameType
from typing import Any

from bulldogger.evidence.timeline.events import Output
from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.host.frames import module_of
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import real
from bulldogger.values.copies import LONGEST_TEXT, cut

__tracebackhide__ = True

_STREAMS = ("stdout", "stderr")
_ALREADY_EVENTS = ("logging", "warnings", "_py_warnings")  # What these modules print.


class Streams:
    def __init__(self, hooks: Hooks, is_runner: Callable[[FrameType], bool]) -> None:
        self._hooks = hooks
        self._timeline = hooks.timeline
        self._is_runner = is_runner
        self._attached: list[tuple[Any, Callable[..., Any]]] = []
        self._written = dict.fromkeys(_STREAMS, 0)
        self._last: dict[str, Output] = {}  # A line stays whole, or a secret could lose its name.

    def attach(self) -> None:
        for name in _STREAMS:
            stream: Any = getattr(sys, name, None)
            if issubclass(type(stream), io.TextIOWrapper) and "write" not in vars(stream):
                write = update_wrapper(partial(self._write, name, stream), stream.write, updated=())
                vars(write)["__self__"], vars(stream)["write"] = stream, write
                self._attached.append((stream, write))

    def detach(self) -> None:
        while self._attached:
            stream, write = self._attached.pop()
            if vars(stream).get("write") is write:
                del vars(stream)["write"]
        self._written = dict.fromkeys(_STREAMS, 0)
        self._last.clear()

    def unheard(self, captured: Mapping[str, str]) -> Iterator[Output]:
        """What the runner has captured past us: from a child, from C, or in a buffer of its own."""
        events = self._timeline.events()
        for name in _STREAMS:
            text = captured.get(name) or _end_of(getattr(sys, name, None))
            if len(text) <= self._written[name]:
                continue
            heard = {
                line for each in events if type(each) is Output for line in each.text.splitlines()
            }
            # A line that lacks its start may hold a secret that lacks its name.
            lines = text[-LONGEST_TEXT:].splitlines()[len(text) >= LONGEST_TEXT :]
            if news := "\n".join(line for line in lines if line not in heard).strip():
                yield Output(name, news)

    @unseen
    def _write(self, name: str, stream: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            write = type(stream).write  # Anew each time, since a test may patch the class.
            written = write(*(stream,) * hasattr(type(write), "__get__"), *args, **kwargs)
        except BaseException as error:
            drop_own_frame(error)
            raise
        try:
            if args and type(args[0]) is str and self._timeline.is_on:
                self._note(name, args[0], real.getframe(1))
        except Exception as fault:
            self._hooks.fault(fault)
        return written

    def _is_runners(self, caller: FrameType) -> bool:
        """A runner may write through a helper of another package, as trial does."""
        if self._timeline.owned[caller.f_code.co_filename]:
            return False
        return self._is_runner(caller) or (
            self._is_runner(caller.f_back or caller) and self._timeline.nearest(caller) is None
        )

    def _note(self, name: str, text: str, caller: FrameType) -> None:
        timeline = self._timeline
        if self._is_runners(caller):
            return
        self._written[name] += len(text)
        if not text or module_of(caller) in _ALREADY_EVENTS:
            return
        last = self._last.get(name)
        # `print` writes each of its arguments apart.
        if last is not None and last.text[-1] != "\n":
            if len(last.text) <= LONGEST_TEXT:
                last.text = cut(last.text + text[: LONGEST_TEXT + 1])
            if text[-1] == "\n" and last.text[-1] != "\n":
                last.text += "\n"
        else:
            is_cut_line = len(text) > LONGEST_TEXT and text[-1] == "\n"
            output = Output(name, cut(text) + "\n" * is_cut_line)
            self._last[name] = timeline.add(output, timeline.here())


def _end_of(stream: Any) -> str:
    """Of a `StringIO`, which is left as it was."""
    if type(stream) is not io.StringIO or stream.closed:
        return ""
    position, length = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(max(length - LONGEST_TEXT, 0))
    text = stream.read()
    stream.seek(position)
    return text
