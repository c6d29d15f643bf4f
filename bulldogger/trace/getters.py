"""In a rerun, learn that what `config.get("password")` returns is a secret."""

from collections.abc import Mapping
from types import FrameType
from typing import Any

from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.project import Project
from bulldogger.trace.code import is_function
from bulldogger.trace.secrets import is_labelled_secret
from bulldogger.values.names import words_of
from bulldogger.values.redact import Redactor

_VERBS = frozenset(("get", "getitem", "getattr", "getenv", "fetch", "lookup", "read", "load"))


def watch_getters(project: Project, redactor: Redactor) -> None:
    getters = _Getters(redactor)

    def choose(frame: FrameType) -> Observer | None:
        code = frame.f_code
        is_own = code.co_argcount and is_function(code) and project.owns(code.co_filename)
        return getters if is_own and not _VERBS.isdisjoint(words_of(code.co_name)) else None

    calls.watch(Watcher(choose))


class _Getters(Observer):
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._labels: dict[int, list[str]] = {}  # By the id of a running frame.

    def started(self, frame: FrameType, variables: Mapping[str, Any]) -> None:
        code = frame.f_code
        given = (variables[name] for name in code.co_varnames[: code.co_argcount])
        self._labels[id(frame)] = [each for each in given if _is_name(each)]

    def returned(self, frame: FrameType, value: Any) -> None:
        for label in self._labels.pop(id(frame), ()):
            is_labelled_secret(self._redactor, label, value)

    def unwound(self, frame: FrameType, error: BaseException) -> None:
        self._labels.pop(id(frame), None)


def _is_name(value: Any) -> bool:
    """Unlike a URL or a document that speaks of passwords."""
    return type(value) is str and len(value) <= 60 and not {" ", "/"} & set(value)
