"""What `lines` and `eval` found, as text."""

from collections.abc import Iterator, Mapping

from bulldogger.base.terminal import Style, count, one_line
from bulldogger.model.answer import (
    Callee,
    EvalAnswer,
    FollowedCall,
    LinesAnswer,
    LineStep,
    LoopFold,
)
from bulldogger.model.entry import Entry
from bulldogger.report.failures import value_of
from bulldogger.report.why import cut, failure_lines, shortened

_VALUE_WIDTH = 200
_SOURCE_WIDTH = 120
_RESULT_WIDTH = 100
_MOST_SOURCE_LINES = 8
_OUTCOMES = {
    "reproduced": "The test fails as before.",
    "different": "The test fails in another way.",
    "passed": "The test passes.",
    "skipped": "The test is skipped.",
    "timed_out": "The test was stopped at the time limit.",
    "died": "The test's process ended before it could report.",
}


def lines_text(data: LinesAnswer, style: Style) -> str:
    lines = [style.bold(one_line(data["call"], 300)), *_changes(data["args"], "  ", style)]
    lines += [*_steps(data["steps"], style), _ending(data, style)]
    if data["objects_unwatched"]:
        lines.append(style.yellow("This call is long: later steps show only names that were set."))
    if data["outcome"] != "reproduced":
        lines.append(style.yellow(_OUTCOMES[data["outcome"]]))
    return shortened(lines, style)


def eval_text(data: EvalAnswer, style: Style) -> str:
    visit = f", visit {data['visit']}" if data["visit"] > 1 else ""
    lines = [f"{style.bold(one_line(data['call'], 300))}, before line {data['line']}{visit}"]
    lines += [f"  | {cut(line, _VALUE_WIDTH)}" for line in (data["printed"] or "").splitlines()]
    if data["value"]:
        lines.append(f"  {style.dim('value:')} {cut(value_of(data['value']), 2000)}")
    if data["error"]:
        lines.append(style.red(f"  the code raised {cut(data['error'], _VALUE_WIDTH)}"))
    lines += [*_changes(data["changed"], "  ", style), _ending(data, style)]
    paint = style.green if data["outcome"] == "passed" else style.red
    lines.append(paint(_OUTCOMES[data["outcome"]]))
    return shortened([*lines, *failure_lines(data, style), *_untouched(data, style)], style)


def _untouched(data: EvalAnswer, style: Style) -> Iterator[str]:
    """A fix that is right can fail for having been made only once."""
    only_looked = data["value"] and not data["changed"] and data["outcome"] == "reproduced"
    if only_looked or data["error"] or data["outcome"] not in ("reproduced", "different"):
        return
    others = []
    if data["other_visits"]:
        others.append(f"{count(data['other_visits'], 'other visit')} of this line (see --visit)")
    if data["other_calls"]:
        others.append(f"{count(data['other_calls'], 'other call')} of {cut(data['method'], 120)}")
    if others:
        yield style.yellow(f"CODE ran once, and not in {' or '.join(others)}.")
        yield "So the fix may still be right: judge it by what this call returned."


def _steps(steps: list[LineStep | LoopFold], style: Style) -> Iterator[str]:
    sources = [step["source"].expandtabs(4).split("\n") for step in steps]
    margin = min((_indent(each[0]) for each in sources), default=0)
    for step, whole in zip(steps, sources, strict=True):
        source, *rest = (line[min(margin, _indent(line)) :] for line in whole)
        under = " " * (7 + _indent(source))
        if "passes" in step:
            then = (
                "the last" if step["next_pass"] == step["passes"] else f"pass {step['next_pass']}"
            )
            folded = f"{step['passes_omitted']} of {step['passes']} passes folded; {then}:"
            yield f"{under}{style.dim('… ' + folded)}"
            continue
        visit = style.dim(f"  (visit {step['visit']})") if step["visit"] > 1 else ""
        yield f"{style.cyan(str(step['line']).rjust(5))}  {cut(source, _SOURCE_WIDTH)}{visit}"
        if len(rest) > _MOST_SOURCE_LINES:
            rest[_MOST_SOURCE_LINES - 1 :] = [f"{under[7:]}    …"]
        yield from (f"       {cut(line, _SOURCE_WIDTH)}".rstrip() for line in rest)
        yield from (f"{under}  > {_callee(call, style)}" for call in step["calls"])
        if step["calls_omitted"]:
            yield f"{under}  > {style.dim('… ' + count(step['calls_omitted'], 'more call'))}"
        yield from _changes(step["changed"], f"{under}  | ", style)
        if step["raised"]:
            yield f"{under}  | {style.red('raised ' + cut(step['raised'], _VALUE_WIDTH))}"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _callee(call: Callee, style: Style) -> str:
    name = style.bold(one_line(call["id"].rpartition(":")[2], 120))
    if call["raised"]:
        return f"{name} {style.red('raised ' + cut(call['raised'], _RESULT_WIDTH))}"
    if call["return"] is None:
        return f"{name} {style.dim('(generator)' if call['generator'] else '(did not finish)')}"
    return f"{name} -> {cut(value_of(call['return']), _RESULT_WIDTH)}"


def _changes(changed: Mapping[str, Entry | None], prefix: str, style: Style) -> Iterator[str]:
    for name, entry in changed.items():
        value = f"= {cut(value_of(entry), _VALUE_WIDTH)}" if entry else "is deleted"
        yield f"{prefix}{style.bold(cut(name, 80))} {value}"


def _ending(data: FollowedCall, style: Style) -> str:
    if data["raised"]:
        return f"The call raised {style.red(cut(data['raised'], _VALUE_WIDTH))}"
    if data["return"] is None:
        return "The call did not finish."
    return f"The call returned {cut(value_of(data['return']), _VALUE_WIDTH)}"
