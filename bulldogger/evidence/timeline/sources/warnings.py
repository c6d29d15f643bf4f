"""Warnings that the filters let through. Runners replace `showwarning`, so we wrap its caller."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Warned, error_of
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.host.unpatched import real


def install(warnings: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def begin(shown: Any) -> End | None:
        if not issubclass(type(shown.message), BaseException):
            return None
        place, error = timeline.here(), error_of(shown.message)
        key = (place, error.name, "warning", error.detail) if type(error.detail) is str else None
        if not timeline.repeated(key):
            timeline.add(Warned(error), place, key)
        timeline.logging_threads.add(thread := real.get_ident())
        return lambda result, error: timeline.logging_threads.discard(thread)

    hooks.around(warnings, "_showwarnmsg", begin)
