"""One failure as text, with what is likeliest to explain it first."""

import enum
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bulldogger.base.terminal import Style, one_line, plain
from bulldogger.evidence.files import Stored
from bulldogger.model.evidence import Evidence, ExceptionFields, FrameFields, OtherException
from bulldogger.report.events import environment_lines, event_text, is_symptom, leads
from bulldogger.report.failures import difference, exception_line, place_of, title, value_of
from bulldogger.report.fitting import Line, fitted

_ROOM = 5900  # Bytes.
_WIDTH = 700
_NARROW = 330
_FIRST_LINES = 6  # Of a message or a statement.
_FIRST_LOCALS = 12
_FIRST_FRAMES = 3
_LAST_EVENTS = 12
_DEEPEST = 6
_WHY_MISSED = {
    "capture_disabled": "recorded while bulldogger was stopped",
    "not_captured": "there was no traceback",
    "evicted": "the snapshot was evicted, and no traceback remains",
    "process_died": "the process died",
    "capture_failed": "bulldogger could not read them",
}
_PACKAGES = r"^.*[/\\](?:site|dist)-packages[/\\]"
_RELATIONS = {"cause": "caused by", "context": "while handling", "member": "member"}


class Rank(enum.IntEnum):
    """The order in which the room is given out."""

    HEADING = enum.auto()
    ERROR = enum.auto()
    PLACE = enum.auto()
    NEAREST_VALUE = enum.auto()
    EVENT = enum.auto()
    VALUE = enum.auto()
    EARLY_EVENT = enum.auto()
    LIBRARY = enum.auto()
    REST = enum.auto()


def detail(failure: Stored, style: Style, *, is_full: bool = False) -> str:
    lines = list(_Detail(failure.document, style, is_full).lines(failure.path))
    whole = "\n".join(line.text for line in lines)
    if is_full or len(whole.encode()) <= _ROOM:
        return whole
    lines.append(Line(Rank.HEADING, style.dim("Add --full for the lines that are left out.")))
    return fitted(lines, _ROOM, style)


def _indented(lines: Iterable[Line], depth: int, least: int = 0) -> Iterator[Line]:
    margin = "  " * depth
    for rank, text in lines:
        start = "\n" * text.startswith("\n")
        yield Line(max(rank, least), start + margin + text.removeprefix("\n"))


class _Detail:
    def __init__(self, document: Evidence, style: Style, is_full: bool) -> None:
        self._document = document
        self._style = style
        self._is_full = is_full
        self._events = document.get("timeline", [])
        self._leads = leads(self._events)

    def lines(self, path: str) -> Iterator[Line]:
        document, style = self._document, self._style
        facts = [document["test"].get("phase"), "flaky" if document.get("flaky") else None]
        remark = style.dim(f"({', '.join(filter(None, facts))})")
        yield Line(Rank.HEADING, f"{style.bold(self._cut(title(document), _NARROW))} {remark}")
        exception = document["exception"]
        yield from self._hang() if exception is None else self._failure(exception)
        if problem := document.get("capture_error"):
            note = f"This evidence is incomplete: {self._cut(problem)}."
            yield Line(Rank.HEADING, "\n" + style.yellow(note))
        for other in document.get("background", []):
            yield from self._other(f"died in {other.get('origin')}", other)
        yield from self._omitted(document, "background", Rank.ERROR)
        yield from self._timeline()
        yield from self._environment()
        yield Line(Rank.HEADING, f"\n{style.dim('evidence:')} {plain(self._cut(path))}")
        if rerun := document.get("rerun"):  # A command that is cut would be worse than none.
            rank = Rank.HEADING if len(rerun) < _WIDTH else Rank.REST
            yield Line(rank, f"{style.dim('rerun:')} {plain(rerun)}")

    def _cut(self, text: str, width: int = _WIDTH) -> str:
        return text if self._is_full or len(text) <= width else text[: width - 1] + "…"

    def _heading(self, text: str, rank: Rank) -> Line:
        return Line(rank, "\n" + self._style.bold(self._cut(text, _NARROW)))

    def _hang(self) -> Iterator[Line]:
        document = self._document
        waited = f"Still running after {document.get('hang_seconds')} s"
        yield Line(Rank.HEADING, self._style.red(waited))
        stacks = {"thread": document.get("threads", []), "task": document.get("tasks", [])}
        for kind, running in stacks.items():
            for position, stack in enumerate(running):
                yield self._heading(f"{kind} {stack['name']}", Rank.PLACE)
                least = Rank.PLACE if position < _FIRST_FRAMES else Rank.VALUE
                yield from _indented(self._frames(stack["frames"]), 0, least)
            yield from self._omitted(document, kind + "s", Rank.HEADING)

    def _failure(self, exception: ExceptionFields) -> Iterator[Line]:
        document, style = self._document, self._style
        leads_first = is_symptom(document)
        yield from self._exception(exception)
        yield from self._comparison()
        yield from self._lead_lines() if leads_first else ()
        if leads_first and self._leads and document["frames"]:
            yield self._heading("The failure", Rank.PLACE)
        yield from self._frames(document["frames"])
        if reason := document.get("frames_unavailable_reason"):
            yield Line(Rank.ERROR, style.dim(f"No frames: {_WHY_MISSED.get(reason, reason)}."))
            yield from (Line(Rank.PLACE, f"  {plain(each)}") for each in exception["backtrace"])
        yield from self._causes()
        yield from () if leads_first else self._lead_lines()

    def _causes(self) -> Iterator[Line]:
        """Each stands under the exception that it belongs to."""
        causes = self._document["causes"]

        def under(parent: int | None, depth: int) -> list[tuple[int, int]]:
            start = 0 if parent is None else parent + 1  # So that an edited file has no circle.
            found = [at for at in range(start, len(causes)) if causes[at].get("of") == parent]
            return [(at, depth) for at in reversed(found)]

        waiting = under(None, 1)
        while waiting:
            position, depth = waiting.pop()
            relation = causes[position].get("relation", "")
            lines = self._other(_RELATIONS.get(relation, relation), causes[position])
            yield from _indented(lines, min(depth, _DEEPEST))
            waiting += under(position, depth + 1)
        yield from self._omitted(self._document, "causes", Rank.ERROR)

    def _other(self, label: str, other: OtherException) -> Iterator[Line]:
        first, *rest = self._exception(other["exception"])
        yield Line(Rank.PLACE, f"\n{self._style.bold(self._cut(label, _NARROW))} {first.text}")
        yield from _indented([*rest, *self._frames(other["frames"])], 0, Rank.NEAREST_VALUE)

    def _exception(self, exception: ExceptionFields) -> Iterator[Line]:
        text = exception_line(exception) + "…" * exception.get("message_truncated", False)
        for position, line in enumerate(text.split("\n")):
            rank = Rank.ERROR if position < _FIRST_LINES else Rank.VALUE
            yield Line(rank, self._style.red(self._cut(line)))
        for note in exception.get("notes", ()):
            yield from (Line(Rank.EVENT, plain(self._cut(line))) for line in note.split("\n"))

    def _comparison(self) -> Iterator[Line]:
        comparison = self._document.get("comparison")
        if not comparison:
            return
        yield Line(Rank.ERROR, "")
        for side in ("left", "right"):
            label, text = f"{side}:".ljust(6), self._cut(value_of(comparison[side]))
            yield Line(Rank.ERROR, f"{self._style.dim(label)} {plain(text)}")
        if differs := difference(comparison, 200):
            yield Line(Rank.ERROR, differs)
        elif operator := comparison.get("operator"):
            yield Line(Rank.ERROR, plain(f"expected: left {operator} right"))

    def _frames(self, frames: Sequence[FrameFields]) -> Iterator[Line]:
        """The project's innermost frames and the test's own say most."""
        own = [position for position, frame in enumerate(frames) if frame["app"]]
        for position, frame in enumerate(frames):
            if position in own[:_FIRST_FRAMES] + own[-1:]:
                is_nearest = position in (own[0], own[-1])
                ranks = Rank.PLACE, Rank.NEAREST_VALUE if is_nearest else Rank.VALUE
            elif frame["app"] or position == 0:
                ranks = Rank.EVENT, Rank.EARLY_EVENT
            else:
                ranks = Rank.LIBRARY, Rank.REST
            yield from self._frame(frame, *ranks)

    def _frame(self, frame: FrameFields, of_place: Rank, of_values: Rank) -> Iterator[Line]:
        style = self._style
        is_late = frame.get("locals_at") == "unwind"
        remark = " " + style.yellow("(values after unwinding)") if is_late else ""
        paint = style.cyan if frame["app"] else style.dim
        place = place_of(frame) if self._is_full else re.sub(_PACKAGES, "…/", place_of(frame))
        yield Line(of_place, "\n" + paint(self._cut(place)) + remark)
        for position, line in enumerate((frame["source"] or "").splitlines()):
            rank = of_place if position < _FIRST_LINES else max(of_values, Rank.VALUE)
            yield Line(rank, f"  > {plain(self._cut(line))}")
        values = [("self", frame["self"])] if "self" in frame else []
        values += [(name, value_of(entry)) for name, entry in frame.get("locals", {}).items()]
        for position, (name, text) in enumerate(values):
            rank = of_values if position < _FIRST_LOCALS else max(of_values, Rank.EARLY_EVENT)
            yield Line(rank, f"    {style.dim(name + ' =')} {plain(self._cut(text))}")
        if frame.get("locals_unavailable") and frame["app"]:
            yield Line(of_values, style.dim("    (locals unavailable)"))
        yield from self._omitted(frame, "locals", of_values)
        yield from self._omitted(frame, "callers", of_place)

    def _lead_lines(self) -> Iterator[Line]:
        style = self._style
        for order, position in enumerate(self._leads):
            event = self._events[position]
            text, least = event_text(event), Rank.ERROR if order < 2 else Rank.EVENT
            label = "swallowed" if text.kind == "exception" else text.kind
            paint = style.red if text.has_failed else plain
            place = style.dim(f"  at {text.place}") if text.place and "frames" not in event else ""
            yield Line(least, f"\n{style.bold(label)} {paint(self._cut(text.headline))}{place}")
            for line in text.details:
                yield Line(max(least, Rank.NEAREST_VALUE), f"  {plain(self._flat(line, _WIDTH))}")
            yield from _indented(self._frames(event.get("frames", ())), 1, least)

    def _flat(self, text: str, width: int) -> str:
        return one_line(text, len(text) + 10_000 if self._is_full else width)

    def _timeline(self) -> Iterator[Line]:
        document, style, events = self._document, self._style, self._events
        gaps = document.get("timeline_gaps")
        if len(events) > len(self._leads) or (events and document.get("timeline_omitted")):
            yield self._heading("Timeline, oldest first", Rank.PLACE)
            if omitted := document.get("timeline_omitted"):
                yield Line(Rank.PLACE, style.dim(f"  … {omitted:,} earlier events were not kept"))
            for position in range(len(events)):
                yield from self._event(position)
        if gaps:
            note = self._cut(f"The timeline lacks: {'; '.join(gaps)}.")
            yield Line(Rank.PLACE, "\n" + style.dim(note))

    def _event(self, position: int) -> Iterator[Line]:
        style, event = self._style, self._events[position]
        text = event_text(event)
        is_late = position >= len(self._events) - _LAST_EVENTS
        rank = Rank.EVENT if is_late or text.has_failed else Rank.EARLY_EVENT
        headline = (style.red if text.has_failed else plain)(self._cut(text.headline, _WIDTH))
        place = style.dim(f"  at {text.place}") if text.place else ""
        yield Line(rank, f"  {style.dim(text.kind.ljust(9))} {headline}{place}")
        if position in self._leads:
            return
        for order, line in enumerate(text.details):
            is_first = order < 2 and " headers: " not in line[:20]
            yield Line(rank if is_first else Rank.REST, " " * 12 + self._flat(line, _NARROW))
        yield from _indented(self._frames(event.get("frames", ())), 6, Rank.LIBRARY)

    def _environment(self) -> Iterator[Line]:
        environment, test = self._document.get("environment"), self._document["test"]
        if environment is None:
            return
        facts, *variables = environment_lines(environment, test)
        yield Line(Rank.EVENT, f"\n{self._style.dim('environment:')} {plain(self._cut(facts))}")
        for position, line in enumerate(variables):
            rank = Rank.EVENT if position < _FIRST_LOCALS else Rank.EARLY_EVENT
            yield Line(rank, f"  {self._flat(line, _NARROW)}")

    def _omitted(self, holder: Mapping[str, Any], what: str, rank: Rank) -> Iterator[Line]:
        if number := holder.get(f"{what}_omitted"):
            yield Line(rank, self._style.dim(f"    … {number} more {what}"))
