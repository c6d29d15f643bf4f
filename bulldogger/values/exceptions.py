"""An exception's own data, read past any property or `__setattr__` of its class."""

from types import TracebackType
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.values.classes import field
from bulldogger.values.render import Renderer

_OWN = BaseException.__dict__


def arguments_of(error: BaseException) -> tuple[Any, ...]:
    arguments: tuple[Any, ...] = _OWN["args"].__get__(error)
    return arguments


def traceback_of(error: BaseException) -> TracebackType | None:
    trace: TracebackType | None = _OWN["__traceback__"].__get__(error)
    return trace


def linked_to(error: BaseException) -> list[tuple[str, BaseException]]:
    """The exceptions chained to this one or grouped in it, each with its relation."""
    links = []
    if issubclass(type(error), BaseExceptionGroup):
        members = BaseExceptionGroup.__dict__["exceptions"].__get__(error)
        links += [("member", member) for member in members]
    if (cause := _OWN["__cause__"].__get__(error)) is not None:
        links.append(("cause", cause))
    elif not _OWN["__suppress_context__"].__get__(error):
        context = _OWN["__context__"].__get__(error)
        links += [] if context is None else [("context", context)]
    return links


def notes_of(error: BaseException) -> list[str]:
    notes = field(error, "__notes__")
    if type(notes) is not list and type(notes) is not tuple:
        return []
    return [str.__str__(note) for note in notes if issubclass(type(note), str)]


def message_from_arguments(error: BaseException, renderer: Renderer) -> str:
    """What `str` gives for an ordinary exception, not yet scrubbed, without running its code."""
    arguments = arguments_of(error)
    if len(arguments) == 1 and issubclass(type(arguments[0]), str):
        return str.__str__(arguments[0])
    if not arguments:
        return ""
    return renderer.text(arguments[0] if len(arguments) == 1 else arguments)


def safe_message(error: BaseException, renderer: Renderer) -> str:
    """A scrubbed, bounded message for an exception that has not failed a test."""
    limit = renderer.max_length
    message = message_from_arguments(error, renderer)
    text = printable(renderer.redactor.scrub_message(message, limit))
    return text if len(message) <= limit and len(text) <= limit else text[: limit - 1] + "…"
