"""The two ways in which a process changes without a word to `atexit`: a fork, and `os._exit`."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from bulldogger.host.builtin import before_each_call

_at_exit: list[Callable[[int | None], None]] = []


def after_fork(callback: Callable[[], None]) -> None:
    """Call back in each forked child. It must not raise."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=callback)


def before_abrupt_exit(callback: Callable[[int | None], None]) -> None:
    """Call back with the status that `os._exit` is given. It must not raise."""
    _watch_exit()
    _at_exit.append(callback)


@functools.cache
def _watch_exit() -> None:
    def on_exit(arguments: tuple[Any, ...]) -> None:
        for callback in _at_exit:
            callback(arguments[0] if arguments and type(arguments[0]) is int else None)

    before_each_call(sys.modules["os"], "_exit", on_exit)
