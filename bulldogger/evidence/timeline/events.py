"""The kinds of event, as they wait in memory: plain data, cut short and not yet redacted."""

from typing import Any, NamedTuple

from bulldogger.model.documents import Json
from bulldogger.values.classes import class_name, layout_of
from bulldogger.values.contents import open_exception
from bulldogger.values.copies import copy_of, cut
from bulldogger.values.exceptions import arguments_of
from bulldogger.values.responses import Body, Headers, Response

Place = tuple[str, int]  # A file and a line.


class Error(NamedTuple):
    name: str
    detail: Any  # Its message, or else a copy of its arguments and fields.


def error_of(error: BaseException) -> Error:
    cls, arguments = type(error), arguments_of(error)
    if len(arguments) == 1 and type(arguments[0]) is str:
        text = cut(arguments[0])
        return Error(class_name(cls), repr(text) if cls is KeyError else text)
    return Error(class_name(cls), copy_of(open_exception(error, layout_of(cls), 10)))


class Event:
    """Plain classes with slots, since one is made for every query of a green run."""

    __slots__ = ("count", "number", "place")

    count: int
    number: int
    place: Place | None


class Log(Event):
    __slots__ = ("arguments", "level", "logger", "message")

    def __init__(self, level: str, logger: str, message: Any, arguments: Any) -> None:
        self.level, self.logger, self.message, self.arguments = level, logger, message, arguments


class Output(Event):
    __slots__ = ("stream", "text")

    def __init__(self, stream: str, text: str) -> None:
        self.stream, self.text = stream, text


class Warned(Event):
    __slots__ = ("error",)

    def __init__(self, error: Error) -> None:
        self.error = error


class Raised(Event):
    __slots__ = ("error", "frames", "is_expected", "is_searched")

    def __init__(self, error: Error) -> None:
        self.error = error
        self.frames: list[Json] | None = None  # Already text, and scrubbed of what was known then.
        self.is_searched = True  # Whether the search for secrets in those frames came to its end.
        self.is_expected = False  # The test itself caught it, as with `pytest.raises`.


class Query(Event):
    __slots__ = ("error", "parameters", "rows", "sets", "statement")

    def __init__(self, statement: str, rows: int | None, error: Error | None) -> None:
        self.statement, self.rows, self.error = statement, rows, error
        self.parameters: list[Any] = []  # The first few sets, and the last.
        self.sets = 0


class Request(NamedTuple):
    method: str
    url: str
    headers: Headers
    body: Body | None


class Exchange(Event):
    __slots__ = ("error", "request", "response")

    def __init__(self, request: Request, response: Response | None, error: Error | None) -> None:
        self.request, self.response, self.error = request, response, error


class Process(Event):
    __slots__ = ("command", "status", "stderr", "stdout")

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.status: int | None = None
        self.stdout: Body | None = None
        self.stderr: Body | None = None


def kind_of(error: BaseException | None) -> tuple[int, int | None] | None:
    """Enough to tell it from another that the same line raised."""
    if error is None:
        return None
    arguments = arguments_of(error)
    is_plain = arguments and (type(arguments[0]) is str or type(arguments[0]) is int)
    return id(type(error)), hash(arguments[0]) if is_plain else None
