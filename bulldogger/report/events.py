"""A timeline's events in words, and which of them are likeliest to explain the failure.

`show` and the HTML report both take them from here.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bulldogger.base.terminal import count
from bulldogger.model.evidence import (
    EnvironmentFields,
    EventFields,
    Evidence,
    FailedTest,
    HttpMessage,
)

_FIRST_ERROR_STATUS = 400
_MOST_LEADS = 4
_QUIET_LEVELS = ("DEBUG", "INFO")
_COLUMNS = r"(?is)^(select\s+(?:distinct\s+)?)([^()']{60,}?)(\s+from\s)"


@dataclass(frozen=True)
class EventText:
    kind: str
    headline: str
    details: list[str]
    place: str
    has_failed: bool


def event_text(event: EventFields) -> EventText:
    headline, *details = list(_lines(event)) or [""]
    if (times := event.get("count", 1)) > 1:
        headline = f"({times:,}x) {headline}"
    place = f"{event['path']}:{event.get('line')}" if "path" in event else ""
    return EventText(event["kind"], headline, details, place, _has_failed(event))


def leads(events: Sequence[EventFields]) -> list[int]:
    """Positions, likeliest first: the last of each kind that went wrong, and the last request."""

    def last(kind: str, *, failed: bool = True) -> list[int]:
        of_kind = [at for at, each in enumerate(events) if each["kind"] == kind]
        return [at for at in reversed(of_kind) if not failed or _has_failed(events[at])]

    with_frames = [at for at in last("exception") if "frames" in events[at]]
    request = last("http", failed=False)[:1]
    found = [*with_frames[:1], *request, *last("sql")[:1], *last("process")[:1], *last("http")[:1]]
    found += with_frames[1:2] if with_frames else [*last("exception")[:1], *last("log")[:1]]
    return list(dict.fromkeys(found))[:_MOST_LEADS]


def is_symptom(document: Evidence) -> bool:
    """An assertion only tells that something went wrong earlier, so the leads go before it."""
    name = document["exception"]["class"] if document["exception"] else ""
    return "Assertion" in name or name == "Failed"


def environment_lines(environment: EnvironmentFields, test: FailedTest) -> list[str]:
    seeds = environment["seeds"].items()
    facts = [f"Python {environment['python']} on {environment['platform']}"]
    facts += [f"time zone {environment['timezone']}", f"locale {environment['locale']}"]
    facts += [f"{name} seed {seed}" for name, seed in seeds if seed is not None]
    facts += [f"test {test['position']} of {test.get('worker')}"] if "position" in test else []
    return [", ".join(facts)] + [
        f"{name} is not set" if value is None else f"{name}={value}"
        for name, value in environment["variables"].items()
    ]


def _has_failed(event: EventFields) -> bool:
    kind, status = event["kind"], event.get("status")
    if kind == "http":
        return status is None or status >= _FIRST_ERROR_STATUS
    if kind == "log":
        return event.get("level") not in _QUIET_LEVELS
    if kind == "exception":
        return "frames" in event or not event.get("expected")
    return "error" in event or bool(status)


def _lines(event: EventFields) -> Iterator[str]:
    kind, error = event["kind"], event.get("error")
    ending = error and _named(error["class"], error["message"])
    if kind == "http":
        yield f"{event.get('method')} {event.get('url')} -> {ending or event.get('status')}"
        yield from _message("sent", event.get("request"))
        yield from _message("got", event.get("response"))
    elif kind == "sql":
        yield _short_statement(event.get("statement", ""))
        outcome = [*event.get("parameters", ())]
        if omitted := event.get("parameters_omitted"):
            outcome.insert(-1, f"… {omitted:,} more")
        if ending or "rows" in event:
            outcome.append(f"-> {ending or count(event['rows'], 'row')}")
        yield from filter(None, [" ".join(outcome)])
    elif kind == "process":
        status = event.get("status")
        ending = "not seen to end" if status is None else f"exit status {status}"
        yield f"{event.get('command')} -> {ending}"
        yield from (f"stderr: {line}" for line in event.get("stderr", "").splitlines()[-8:])
        yield from (f"stdout: {line}" for line in event.get("stdout", "").splitlines()[:4])
    elif kind == "log":
        said = f"{event.get('level')} {event.get('logger')}: {event.get('message')}"
        yield from said.splitlines()
    elif kind == "output":
        yield from f"{event.get('stream')}: {event.get('text')}".splitlines()
    else:
        yield from _named(event.get("class", ""), event.get("message", "")).splitlines()
        yield from (f"> {line}" for line in event.get("source", "").splitlines())


def _named(name: str, message: str) -> str:
    return ": ".join(filter(None, [name, message]))


def _message(label: str, message: HttpMessage | None) -> Iterator[str]:
    if message is None:
        return
    if message["body"] or (message["body"] is None and label == "got"):
        yield f"{label}: {message['body'] or '(a stream, not read)'}"
    if message["headers"]:
        yield f"{label} headers: {'; '.join(message['headers'])}"


def _short_statement(statement: str) -> str:
    """An ORM lists every column, which would push the condition out of sight."""
    text = re.sub(_COLUMNS, lambda found: f"{found[1]}…{found[3]}", statement)
    return re.sub(r"\s*\n\s*", " ", text)
