"""How a source hears of a library's calls. A fault in it leaves a marked gap, and nothing else."""

import functools
from collections.abc import Callable
from inspect import CO_COROUTINE
from types import FrameType, FunctionType
from typing import Any

from bulldogger.evidence.timeline.raises import Raises
from bulldogger.evidence.timeline.ring import Timeline
from bulldogger.host.notices import pass_on_signal
from bulldogger.host.patching import Args, Kwargs
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import real

__tracebackhide__ = True

End = Callable[[Any, BaseException | None], None]  # Given the result, or else the exception.
Begin = Callable[..., End | None]  # Given the call's own arguments.


def caller() -> FrameType:
    """For a `Begin`: the frame that made the call."""
    return real.getframe(4)


class Hooks:
    """Those of one source."""

    def __init__(self, timeline: Timeline, raises: Raises, source: str) -> None:
        self.timeline = timeline
        self.raises = raises
        self._source = source

    def fault(self, error: Exception) -> None:
        pass_on_signal(error)
        if not isinstance(error, RecursionError):
            self.timeline.gaps.add(self._source)

    def safely(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a library's own hook to call."""
        timeline, fault = self.timeline, self.fault

        def call(*args: Any, **kwargs: Any) -> None:
            try:
                if timeline.is_on:
                    function(*args, **kwargs)
            except Exception as error:
                fault(error)

        return call

    def around(self, owner: Any, name: str, begin: Begin) -> None:
        """`owner` must itself define the function."""
        function = vars(owner)[name]
        if type(function) is FunctionType:
            setattr(owner, name, functools.wraps(function)(self.wrapped(function, begin)))
        else:  # Another tool's stand-in, or a test's mock, which may not bind as a function does.
            self.timeline.gaps.add(self._source)

    def wrapped(self, function: Any, begin: Begin) -> Callable[..., Any]:
        """No traceback has its frame, and warnings pass over it."""
        timeline, fault = self.timeline, self.fault

        def start(args: Args, kwargs: Kwargs) -> End | None:
            try:
                return begin(*args, **kwargs) if timeline.is_on else None
            except Exception as own:
                fault(own)
                return None

        def finish(end: End | None, result: Any, error: BaseException | None) -> None:
            try:
                if end is not None:
                    end(result, error)
            except Exception as own:
                fault(own)

        def call(*args: Any, **kwargs: Any) -> Any:
            end = start(args, kwargs)
            try:
                result = function(*args, **kwargs)
            except BaseException as error:
                if type(error) is not RecursionError:
                    drop_own_frame(error)
                    finish(end, None, error)
                raise
            finish(end, result, None)
            return result

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            end = start(args, kwargs)
            try:
                result = await function(*args, **kwargs)
            except BaseException as error:
                drop_own_frame(error)
                finish(end, None, error)
                raise
            finish(end, result, None)
            return result

        is_async = type(function) is FunctionType and function.__code__.co_flags & CO_COROUTINE
        return unseen(call_async if is_async else call)
