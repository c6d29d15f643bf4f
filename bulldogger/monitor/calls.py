"""Start and stop watching calls, in every thread, on whichever back end this Python has."""

import sys
from types import CodeType

from bulldogger.base.errors import UserError
from bulldogger.monitor import observers
from bulldogger.monitor.observers import Watcher

if sys.version_info >= (3, 12):
    from bulldogger.monitor import calls_monitoring as _back_end
else:
    from bulldogger.monitor import calls_settrace as _back_end


def watch(watcher: Watcher) -> None:
    observers.watchers.append(watcher)
    observers.by_code.clear()
    if not _back_end.update():
        observers.watchers.remove(watcher)
        raise UserError(
            "monitoring_taken",
            "Calls cannot be observed: other tools hold every sys.monitoring id.",
            "Run without one of those tools.",
        )
    _back_end.ask_again()


def unwatch(watcher: Watcher) -> None:
    if watcher in observers.watchers:
        if len(observers.watchers) == 1:
            _back_end.disarm()
        observers.watchers.remove(watcher)
        observers.by_code.clear()
        _back_end.update()


def reconsider(watcher: Watcher, code: CodeType) -> None:
    """Ask the watcher again about this code, if it has been asked."""
    if id(code) in watcher.chosen:
        watcher.chosen.pop(id(code), None)
        observers.by_code.pop(id(code), None)
        _back_end.ask_again()
