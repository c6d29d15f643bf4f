"""What `lines` and `eval` found, as text."""

import textwrap
from collections.abc import Iterator

from bulldogger.report.failures import Json, value_of
from bulldogger.report.why import cut, failure_lines, shortened
from bulldogger.terminal import Style, one_line

_VALUE_WIDTH = 200
_SOURCE_WIDTH = 120
_OUTCOMES = {
    "reproduced": "The test fails as before.",
    "different": "The test fails in another way.",
    "passed": "The test passes.",
    "skipped": "The test is skipped.",
    "timed_out": "The test was stopped at the time limit.",
    "died": "The test's process ended before it could report.",
}


def lines_text(data: Json, style: Style) -> str:
    lines = [style.bold(one_line(data["call"], 300)), *_changes(data["args"], "  ", style)]
    lines += [*_steps(data["steps"], style), _ending(data, style)]
    if data["objects_unwatched"]:
        lines.append(style.yellow("This call is long: later steps show only names that were set."))
    if data["outcome"] != "reproduced":
        lines.append(style.yellow(_OUTCOMES[data["outcome"]]))
    return shortened(lines, style)


def eval_text(data: Json, style: Style) -> str:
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
    return shortened([*lines, *failure_lines(data, style)], style)


def _steps(steps: list[Json], style: Style) -> Iterator[str]:
    sources = textwrap.dedent("\n".join(step["source"].expandtabs(4) for step in steps))
    for step, source in zip(steps, sources.split("\n"), strict=False):
        under = " " * (7 + len(source) - len(source.lstrip()))
        if "passes" in step:
            folded = f"{step['passes_omitted']} of {step['passes']} passes folded; the last:"
            yield f"{under}{style.dim('… ' + folded)}"
            continue
        visit = style.dim(f"  (visit {step['visit']})") if step["visit"] > 1 else ""
        yield f"{style.cyan(str(step['line']).rjust(5))}  {cut(source, _SOURCE_WIDTH)}{visit}"
        yield from _changes(step["changed"], f"{under}  | ", style)
        if step["raised"]:
            yield f"{under}  | {style.red('raised ' + cut(step['raised'], _VALUE_WIDTH))}"


def _changes(changed: Json, prefix: str, style: Style) -> Iterator[str]:
    for name, entry in changed.items():
        value = f"= {cut(value_of(entry), _VALUE_WIDTH)}" if entry else "is deleted"
        yield f"{prefix}{style.bold(cut(name, 80))} {value}"


def _ending(data: Json, style: Style) -> str:
    if data["raised"]:
        return f"The call raised {style.red(cut(data['raised'], _VALUE_WIDTH))}"
    if data["return"] is None:
        return "The call did not finish."
    return f"The call returned {cut(value_of(data['return']), _VALUE_WIDTH)}"
