"""Warnings that the filters let through. Runners replace `showwarning`, so we wrap its caller."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Warned, error_of
from bulldogger.evidence.timeline.hooks import Hooks


def install(warnings: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def begin(shown: Any) -> None:
        if not issubclass(type(shown.message), BaseException):
            return
        place, error = timeline.here(), error_of(shown.message)
        key = (place, error.name, "warning", error.detail) if type(error.detail) is str else None
        if not timeline.repeated(key):
            timeline.add(Warned(error), place, key)

    hooks.around(warnings, "_showwarnmsg", begin)
