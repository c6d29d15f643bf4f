"""The timeline as fields of an evidence file. All its secrets are learnt before any is written."""

import binascii
import contextlib
import re
from collections.abc import Sequence
from typing import Any

from bulldogger.base.terminal import printable
from bulldogger.evidence.texts import with_texts_changed, without_possible_keys
from bulldogger.evidence.timeline.bodies import learn_body, learn_form
from bulldogger.evidence.timeline.events import (
    Error,
    Event,
    Exchange,
    Log,
    Output,
    Process,
    Query,
    Raised,
    Request,
    Warned,
)
from bulldogger.evidence.timeline.queries import Screened, screen
from bulldogger.evidence.timeline.ring import Timeline
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.source.text import statement_at
from bulldogger.values.classes import is_exactly
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.names import may_be_key
from bulldogger.values.redact import REDACTED, as_text
from bulldogger.values.render import Renderer
from bulldogger.values.responses import Body, Headers, Response
from bulldogger.values.statements import tables_in
from bulldogger.values.walk import Walk

_TEXT = 1000  # Far less than is kept, so that a secret across the cut is still recognised.
_STATEMENT = 4000
_LINE = 300
# Every client and server sends these, and they explain nothing.
_ROUTINE_HEADERS = frozenset(
    (
        *("accept-encoding", "connection", "content-length", "date", "etag", "host", "server"),
        *("user-agent", "vary", "referrer-policy", "x-content-type-options", "x-frame-options"),
        "cross-origin-opener-policy",
    )
)
_LABELLED = r"(?:(\w{1,40})(?: is)?\W{0,3}?)?%[-+ #0-9.]*[a-zA-Z]"


class TimelineWriter:
    """For one capture."""

    def __init__(
        self, timeline: Timeline, unheard: Sequence[Output], project: Project, renderer: Renderer
    ) -> None:
        self._timeline = timeline
        self._project = project
        self._redactor = renderer.redactor
        self._renderer = Renderer(renderer.redactor, max(renderer.max_length, _TEXT // 2))
        self._events = [each for each in timeline.events() if each.count > 0]
        self._omitted = timeline.total - timeline.withdrawn - sum(e.count for e in self._events)
        for output in unheard:
            output.count, output.place = 1, None
            self._events.append(output)
        self._queries: dict[int, Screened] = {}

    def learn(self, walk: Walk) -> None:
        for name, value in list(self._timeline.named):
            walk.is_secret(name, value)
        queries = [each for each in self._events if type(each) is Query]
        tables = tables_in(list(self._timeline.tables)) if queries else {}
        self._queries = {id(each): screen(each, tables, walk) for each in queries}
        for event in self._events:
            if type(event) is Exchange:
                self._learn_exchange(event, walk)
            elif type(event) is Process:
                walk.search(event.command)
            elif type(event) is Log:
                self._learn_labelled(event, walk)
                walk.search(event.message, event.arguments)
            elif type(event) is Raised or type(event) is Warned:
                walk.search(event.error.detail)
        walk.go_on()

    def fields(self, walk: Walk) -> Json:
        found: Json = {"timeline": [self._event(each, walk) for each in self._events]}
        if self._omitted > 0:
            found["timeline_omitted"] = self._omitted
        if self._timeline.gaps:
            found["timeline_gaps"] = sorted(self._timeline.gaps)
        return found

    def _learn_exchange(self, exchange: Exchange, walk: Walk) -> None:
        learn_form(exchange.request.url.partition("?")[2], walk, self._redactor)
        sides: list[Request | Response] = [exchange.request, *filter(None, [exchange.response])]
        for side in sides:
            for name, value in side.headers:
                self._learn_header(name.lower(), value, walk)
            if side.body is not None:
                learn_body(side.body.start, walk, self._redactor)

    def _learn_header(self, name: str, value: str, walk: Walk) -> None:
        if not walk.is_secret(name, value):
            return
        if "cookie" in name:
            for cookie in value.split(";")[: 1 if name == "set-cookie" else None]:
                label, _, text = (part.strip('" ') for part in cookie.partition("="))
                if not walk.is_secret(label, text) and may_be_key(text):
                    walk.remember(text)
        elif value[:6].lower() == "basic ":
            with contextlib.suppress(ValueError):
                walk.remember(binascii.a2b_base64(value[6:]).partition(b":")[2])
        else:  # As in "Token abc".
            walk.remember(value.rpartition(" ")[2])

    def _learn_labelled(self, log: Log, walk: Walk) -> None:
        """As in `log.info("password %s", given)`."""
        if type(log.message) is str and type(log.arguments) is tuple:
            labels = re.findall(_LABELLED, log.message.replace("%%", ""))
            for label, value in zip(labels, log.arguments, strict=False):
                if type(value) is str and may_be_key(value):
                    walk.is_secret(label, value)

    def _event(self, event: Event, walk: Walk) -> Json:
        found = self._own_fields(event, walk)
        if event.place is not None:
            file, line = event.place
            found |= {"path": printable(self._project.relative(file)), "line": line}
        return found | ({"count": event.count} if event.count > 1 else {})

    def _own_fields(self, event: Event, walk: Walk) -> Json:
        match event:
            case Log():
                message = self._text(self._log_message(event, walk))
                named = {"level": printable(event.level), "logger": self._text(event.logger)}
                return {"kind": "log", **named, "message": message}
            case Output():
                text = self._text(event.text.removesuffix("\n"), _STATEMENT - _TEXT)
                return {"kind": "output", "stream": event.stream, "text": text}
            case Warned():
                return {"kind": "warning", **self._error(event.error, walk)}
            case Raised():
                return {"kind": "exception", **self._raised(event, walk)}
            case Query():
                return {"kind": "sql", **self._query(event, walk)}
            case Exchange():
                return {"kind": "http", **self._exchange(event, walk)}
        assert isinstance(event, Process)
        return {"kind": "process", **self._process(event, walk)}

    def _text(self, text: str, limit: int = _TEXT) -> str:
        return printable(self._redactor.scrub_message(text, limit)) + "…" * (len(text) > limit)

    def _value(self, value: Any, walk: Walk) -> str:
        return value if type(value) is str else self._renderer.text(value, "", walk)

    def _log_message(self, log: Log, walk: Walk) -> str:
        template, given = self._value(log.message, walk), log.arguments
        if given is None:
            return template
        if type(given) is tuple:
            shown = [
                each if is_exactly(each, int, float) else self._value(each, walk) for each in given
            ]
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                if not re.search(r"%[-+ #0.]*(?:\*|\d{4})", template):  # A width without limit.
                    return template % tuple(shown)
        return f"{template} % {self._value(given, walk)}"

    def _error(self, error: Error, walk: Walk) -> Json:
        detail = error.detail
        if type(detail) is Contents:  # Its class is already said.
            detail = detail._replace(opening="", closing="")
        return {"class": error.name, "message": self._text(self._value(detail, walk))}

    def _raised(self, event: Raised, walk: Walk) -> Json:
        found = self._error(event.error, walk) | ({"expected": True} if event.is_expected else {})
        if event.frames:
            frames = with_texts_changed(event.frames, self._redactor.rescrub)
            if not event.is_searched:
                frames = with_texts_changed(frames, without_possible_keys)
            found["frames"] = frames
        elif event.place is not None:
            file, line = event.place
            source = statement_at(self._project.absolute(file), line)
            found["source"] = printable(self._redactor.scrub_source(source, _LINE))
        return found

    def _query(self, query: Query, walk: Walk) -> Json:
        statement, sets = self._queries[id(query)]
        found: Json = {"statement": self._text(statement.strip(), _STATEMENT)}
        if sets:
            found["parameters"] = [self._value(each, walk) for each in sets]
        if query.sets > len(sets):
            found["parameters_omitted"] = query.sets - len(sets)
        if query.rows is not None:
            found["rows"] = query.rows
        return found | ({"error": self._error(query.error, walk)} if query.error else {})

    def _exchange(self, exchange: Exchange, walk: Walk) -> Json:
        request, response = exchange.request, exchange.response
        found: Json = {
            "method": self._text(as_text(request.method) or "", _LINE),
            "url": self._text(request.url),
            "status": response and response.status,
            "request": self._message(request.headers, request.body, walk),
        }
        if response is not None:
            found["response"] = self._message(response.headers, response.body, walk)
        return found | ({"error": self._error(exchange.error, walk)} if exchange.error else {})

    def _message(self, headers: Headers, body: Body | None, walk: Walk) -> Json:
        shown = [
            f"{self._text(name.lower(), _LINE)}: "
            + (REDACTED if walk.is_secret(name, value) else self._text(value, _LINE))
            for name, value in headers
            if name.lower() not in _ROUTINE_HEADERS and value != "*/*"
        ]
        if body is None:
            return {"headers": shown, "body": None}
        return {"headers": shown, "body": self._body(body), "length": body.length}

    def _body(self, body: Body, limit: int = _TEXT) -> str:
        text = body.start.decode(errors="replace")
        if "\0" in text[:_LINE] or text.count("\ufffd", 0, _LINE) > 3:
            return "<binary>"
        return self._text(text + "…" * (body.length > len(body.start)), limit)

    def _process(self, process: Process, walk: Walk) -> Json:
        opened = walk.open(process.command, len(process.command))
        words = () if isinstance(opened, str) else opened.shown
        command = " ".join(each.text if type(each) is Verbatim else each for each in words)
        found: Json = {"command": self._text(command), "status": process.status}
        for name, body, limit in (
            ("stdout", process.stdout, _TEXT),
            ("stderr", process.stderr, _STATEMENT),
        ):
            if body is not None and body.length:
                found[name] = self._body(body, limit)
        return found
