"""Find the adapters. Each module in `adapters/` is one, so nothing else need list them.

`boot` loads this in every process, so it imports next to nothing.
"""

import os
import sys

from bulldogger.host.imports import before_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from bulldogger.model.runner import Runner

_PREFIX = "bulldogger.runners.adapters."
_FOLDER = os.path.join(os.path.dirname(__file__), "adapters")
_PACKAGES = sorted(name[:-3] for name in os.listdir(_FOLDER) if name.endswith(".py"))
_PACKAGES.remove("__init__")

# By package, those that this process has imported or is about to. No other can have a frame.
loaded: "dict[str, Runner]" = {}


def for_each_runner(
    callback: "Callable[[Runner], None]", guard: "AbstractContextManager[None]"
) -> None:
    """Call back, once for each, just before the host imports a runner's package."""

    def load(package: str) -> None:
        with guard:
            callback(loaded.setdefault(package, _declared_by(package)))

    for package in _PACKAGES:
        if package in loaded:  # Its import may be under way, and not yet show in `sys.modules`.
            load(package)
        else:
            before_import(package, load)


def all_runners() -> "list[Runner]":
    return [*map(_declared_by, _PACKAGES)]


def runner_named(name: str) -> "Runner":
    """By `test.framework`. Raises `LookupError` if no adapter has that name."""
    found = [each for each in loaded.values() if each.name == name]
    return (found or [each for each in all_runners() if each.name == name])[0]


def _declared_by(package: str) -> "Runner":
    __import__(name := _PREFIX + package)
    runner: Runner = sys.modules[name].RUNNER
    return runner
