"""Learn that what `config.get("password")` returns is a secret."""

from types import CodeType, FrameType
from typing import Any

from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher
from bulldogger.monitor.variables import LOCALS_ARE_CACHED, variables_while_tracing
from bulldogger.project.layout import Project
from bulldogger.trace.code import calls_locals, is_function
from bulldogger.trace.secrets import is_labelled_secret
from bulldogger.values.names import words_of
from bulldogger.values.redact import Redactor

_VERBS = frozenset(("get", "getitem", "getattr", "getenv", "fetch", "lookup", "read", "load"))


def is_getter(code: CodeType) -> bool:
    if not code.co_argcount or _VERBS.isdisjoint(words_of(code.co_name)):
        return False
    return not (LOCALS_ARE_CACHED and calls_locals(code))  # Reading would change its dict.


def learn_from_getter(redactor: Redactor, frame: FrameType, result: Any) -> None:
    """Call it as the getter returns."""
    if type(result) is str or type(result) is bytes:
        code, variables = frame.f_code, variables_while_tracing(frame)
        for given in map(variables.get, code.co_varnames[: code.co_argcount]):
            if _is_name(given):
                is_labelled_secret(redactor, given, result)


def watch_getters(project: Project, redactor: Redactor) -> None:
    """For a rerun, which shows values from calls that it does not record."""
    getters = _Getters(redactor)

    def choose(frame: FrameType) -> Observer | None:
        code = frame.f_code
        is_own = is_function(code) and project.owns(code.co_filename)
        return getters if is_own and is_getter(code) else None

    calls.watch(Watcher(choose))


class _Getters(Observer):
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def returned(self, frame: FrameType, value: Any) -> None:
        learn_from_getter(self._redactor, frame, value)


def _is_name(value: Any) -> bool:
    """Unlike a URL or a document that speaks of passwords."""
    return type(value) is str and len(value) <= 60 and not {" ", "/"} & set(value)
