"""A run's summary as text, and the words for a failure that other reports share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bulldogger.base.terminal import Style, count, one_line
from bulldogger.diagnose.ranking.causes import Cause, Diagnosis
from bulldogger.diagnose.runs import Group, Run
from bulldogger.evidence.files import Stored
from bulldogger.model.evidence import FrameFields
from bulldogger.report.suspects import named, suspect_lines

_SUMMARY_BYTES = 3300  # The headline, the closing line and the hints bring it near 4 KB.
_WIDTH = 140
_DETAILED_GROUPS = 3
_TESTS_PER_GROUP = 3
_LOCALS_PER_GROUP = 4
_OTHER_SYMPTOMS = 3
_SUSPECTS = 5


def summary(run: Run, diagnosis: Diagnosis, style: Style) -> str:
    groups = diagnosis.groups
    blocks = [_headline(run, groups, style)]
    suspects = "\n".join(suspect_lines(diagnosis.suspects, _SUSPECTS, style))
    room = _SUMMARY_BYTES - len(suspects.encode())
    for label, section in (("hung", "hangs"), ("flaky", "flaky")):
        if listed := run.section(section):
            blocks.append("\n".join(_listing(label, listed, style)))
            room -= len(blocks[-1].encode())
    for position, group in enumerate(groups):
        forms = (True, False) if position < _DETAILED_GROUPS else (False,)
        texts = (
            "\n".join(_cause(group, style, detailed=form, is_alone=len(groups) == 1))
            for form in forms
        )
        block = next((text for text in texts if len(text.encode()) < room), None)
        if block is None:
            left = sum(len(each.failures) for each in groups[position:])
            more = f"{count(len(groups) - position, 'more cause')} with {count(left, 'failure')}"
            blocks.append(style.dim(f"… and {more}; --json lists them all"))
            break
        blocks.append(block)
        room -= len(block.encode()) + 2
    if suspects:
        blocks.append(f"{style.bold('Suspects')}\n{suspects}")
    return "\n\n".join(blocks)


def _headline(run: Run, groups: Sequence[Cause], style: Style) -> str:
    name = style.dim(f"({os.path.basename(run.folder)})")
    if not groups:
        if run.exit_code:
            failed = f"The command failed with exit status {run.exit_code}"
            return (
                f"{style.red(failed)} {name}\nNo test's failure was recorded: see its own output."
            )
        found = "No readable failures" if run.damaged else "No failures recorded"
        if run.verdict or run.damaged:
            return f"{style.yellow(found + ' in the last run')} {name}\n{run.verdict or ''}".strip()
        return f"{style.green(found + ' in the last run')} {name}"
    failures = count(sum(len(group.failures) for group in groups), "failure")
    status = f", exit status {run.exit_code}" if run.exit_code else ""
    return f"{style.bold(failures + ', ' + count(len(groups), 'cause') + status)} {name}"


def _listing(label: str, listed: Sequence[Stored], style: Style) -> Iterator[str]:
    for each in listed[:_TESTS_PER_GROUP]:
        yield f"{style.yellow(label)} #{each.number} {one_line(title(each.document), _WIDTH)}"
    if len(listed) > _TESTS_PER_GROUP:
        yield style.dim(f"… and {len(listed) - _TESTS_PER_GROUP} more {label}")


def _cause(cause: Cause, style: Style, *, detailed: bool, is_alone: bool) -> Iterator[str]:
    first, *others = cause.symptoms
    yield from _group(first, style, detailed=detailed)
    shown = others[: _OTHER_SYMPTOMS * detailed]
    if others:
        more = count(len(cause.failures) - len(first.failures), "more failure")
        yield f"   and {more} with the same suspects{':' * detailed}"
    for symptom in shown:
        failure = symptom.failures[0]
        message = one_line(exception_line(failure.document["exception"]), 100)
        yield f"   {len(symptom.failures)}x {style.red(message)}"
        yield f"      #{failure.number} {one_line(title(failure.document), _WIDTH)}"
    if shown and len(others) > len(shown):
        yield style.dim(f"   … and {count(len(others) - len(shown), 'more kind')}")
    if cause.suspects and not is_alone:
        yield f"   suspect: {named(cause.suspects[0], style)}"


def _group(group: Group, style: Style, *, detailed: bool) -> Iterator[str]:
    document = group.failures[0].document
    times = style.bold(f"{len(group.failures)}x")
    yield f"{times} {style.red(one_line(exception_line(document['exception']), _WIDTH))}"
    frames = document["frames"]
    frame = next((each for each in frames if each["app"]), frames[0] if frames else None)
    if frame is not None:
        yield f"   at {style.cyan(one_line(place_of(frame), _WIDTH))}"
    if frame is not None and detailed:
        yield f"      {one_line(frame['source'] or '', _WIDTH)}"
        for name, entry in list(frame.get("locals", {}).items())[-_LOCALS_PER_GROUP:]:
            yield f"      {style.dim(one_line(name, 30) + ' =')} {one_line(value_of(entry), 100)}"
    if detailed and (differs := difference(document.get("comparison"), 60)):
        yield f"   {differs}"
    if detailed and document.get("causes"):
        yield f"   from {one_line(exception_line(document['causes'][-1]['exception']), _WIDTH)}"
    shown = group.failures[: _TESTS_PER_GROUP if detailed else 1]
    for failure in shown:
        yield f"   #{failure.number} {one_line(title(failure.document), _WIDTH)}"
    if len(group.failures) > len(shown):
        yield style.dim(f"   … and {len(group.failures) - len(shown)} more")


def difference(comparison: Mapping[str, Any] | None, width: int) -> str | None:
    found = comparison and comparison["first_difference"]
    if not found:
        return None
    left, right = (one_line(value_of(found[side]), width) for side in ("left", "right"))
    where = f" at {one_line(found['where'], width)}" if found["where"] else ""
    return f"differs{where}: {left} != {right}"


def title(document: Mapping[str, Any]) -> str:
    test = document["test"]
    return " ".join(filter(None, [test["id"] or "(unnamed test)", test.get("subtest")]))


def exception_line(exception: Mapping[str, Any] | None) -> str:
    return ": ".join(filter(None, [exception["class"], exception["message"]])) if exception else ""


def place_of(frame: FrameFields) -> str:
    return f"{frame['path']}:{frame['line']} in {frame['label']}"


def value_of(entry: Mapping[str, Any]) -> str:
    return str(entry.get("value", "(absent)" if entry.get("absent") else "[REDACTED]"))
