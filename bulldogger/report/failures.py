"""A run's summary, and one failure in full, as text."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bulldogger.base.terminal import Style, count, one_line, plain
from bulldogger.diagnose.ranking.causes import Cause, Diagnosis
from bulldogger.diagnose.runs import Group, Run
from bulldogger.evidence.files import Stored
from bulldogger.model.evidence import ComparisonFields, ExceptionFields, FrameFields
from bulldogger.report.suspects import named, suspect_lines

_SUMMARY_BYTES = 3300  # The headline, the closing line and the hints bring it near 4 KB.
_WIDTH = 140
_DETAILED_GROUPS = 3
_TESTS_PER_GROUP = 3
_LOCALS_PER_GROUP = 4
_OTHER_SYMPTOMS = 3
_SUSPECTS = 5
_WHY_MISSED = {
    "capture_disabled": "recorded while bulldogger was stopped",
    "not_captured": "there was no traceback",
    "evicted": "the snapshot was evicted, and no traceback remains",
    "process_died": "the process died",
    "capture_failed": "bulldogger could not read them",
}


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
        yield f"   at {style.cyan(one_line(_place(frame), _WIDTH))}"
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


def detail(failure: Stored, style: Style) -> str:
    return "\n".join(_detail(failure, style))


def _detail(failure: Stored, style: Style) -> Iterator[str]:
    document = failure.document
    facts = [document["test"].get("phase"), "flaky" if document.get("flaky") else None]
    yield f"{style.bold(title(document))} {style.dim('(' + ', '.join(filter(None, facts)) + ')')}"
    if (exception := document["exception"]) is None:
        yield style.red(f"Still running after {document.get('hang_seconds')} s")
        stacks = {"thread": document.get("threads", []), "task": document.get("tasks", [])}
        for kind, running in stacks.items():
            for stack in running:
                yield "\n" + style.bold(f"{kind} {stack['name']}")
                yield from _frames(stack["frames"], style)
            yield from _omitted(document, kind + "s", style)
    else:
        yield from _exception(exception, style)
        yield from _comparison(document.get("comparison"), style)
        yield from _frames(document["frames"], style)
        if reason := document.get("frames_unavailable_reason"):
            yield style.dim(f"No frames: {_WHY_MISSED.get(reason, reason)}.")
            yield from (f"  {plain(line)}" for line in exception["backtrace"])
    if problem := document.get("capture_error"):
        yield "\n" + style.yellow(f"This evidence is incomplete: {problem}.")
    sections = {"causes": document["causes"], "background": document.get("background", [])}
    for section, others in sections.items():
        for other in others:
            yield "\n" + style.bold(other.get("relation") or f"died in {other.get('origin')}")
            yield from _exception(other["exception"], style)
            yield from _frames(other["frames"], style)
        yield from _omitted(document, section, style)
    yield f"\n{style.dim('evidence:')} {plain(failure.path)}"
    if document.get("rerun"):
        yield f"{style.dim('rerun:')} {plain(document['rerun'])}"


def _exception(exception: ExceptionFields, style: Style) -> Iterator[str]:
    yield style.red(exception_line(exception) + "…" * exception.get("message_truncated", False))
    yield from map(plain, exception.get("notes", ()))


def _comparison(comparison: ComparisonFields | None, style: Style) -> Iterator[str]:
    if comparison:
        yield ""
        for side in ("left", "right"):
            yield f"{style.dim(f'{side}:'.ljust(6))} {plain(value_of(comparison[side]))}"
        yield from filter(None, [difference(comparison, 200)])


def difference(comparison: Mapping[str, Any] | None, width: int) -> str | None:
    found = comparison and comparison["first_difference"]
    if not found:
        return None
    left, right = (one_line(value_of(found[side]), width) for side in ("left", "right"))
    where = f" at {one_line(found['where'], width)}" if found["where"] else ""
    return f"differs{where}: {left} != {right}"


def _frames(frames: Sequence[FrameFields], style: Style) -> Iterator[str]:
    for frame in frames:
        is_late = frame.get("locals_at") == "unwind"
        remark = " " + style.yellow("(values after unwinding)") if is_late else ""
        yield "\n" + (style.cyan if frame["app"] else style.dim)(_place(frame)) + remark
        yield from (f"  > {plain(line)}" for line in (frame["source"] or "").splitlines())
        if "self" in frame:
            yield f"    {style.dim('self =')} {plain(frame['self'])}"
        for name, entry in frame.get("locals", {}).items():
            yield f"    {style.dim(name + ' =')} {plain(value_of(entry))}"
        if frame.get("locals_unavailable"):
            yield style.dim("    (locals unavailable)")
        yield from _omitted(frame, "locals", style)
        yield from _omitted(frame, "callers", style)


def _omitted(holder: Mapping[str, Any], what: str, style: Style) -> Iterator[str]:
    if number := holder.get(f"{what}_omitted"):
        yield style.dim(f"    … {number} more {what}")


def title(document: Mapping[str, Any]) -> str:
    test = document["test"]
    return " ".join(filter(None, [test["id"] or "(unnamed test)", test.get("subtest")]))


def exception_line(exception: Mapping[str, Any] | None) -> str:
    return ": ".join(filter(None, [exception["class"], exception["message"]])) if exception else ""


def _place(frame: FrameFields) -> str:
    return f"{frame['path']}:{frame['line']} in {frame['label']}"


def value_of(entry: Mapping[str, Any]) -> str:
    return str(entry.get("value", "(absent)" if entry.get("absent") else "[REDACTED]"))
