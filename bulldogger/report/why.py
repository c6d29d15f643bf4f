"""What `why` found, as text."""

from collections import Counter
from collections.abc import Iterator

from bulldogger.base.terminal import Style, count, one_line, plain
from bulldogger.diagnose.ranking.suspects import Suspect
from bulldogger.diagnose.why.explain import SUSPECTS_WITH_CALLS
from bulldogger.model.answer import ListedCall, QuotedLine, RerunSummary, WhyAnswer
from bulldogger.model.entry import Entry
from bulldogger.report.failures import difference, exception_line, title, value_of
from bulldogger.report.suspects import ALWAYS_SHOWN, suspect_lines

MOST_BYTES = 5400  # The hints bring it near 6 KB.

_VALUE_WIDTHS = (70, 50, 35, 24, 14)
_WIDTH = 160
_DEEPEST_INDENT = 12
_ORDER_OR_CHANCE = "It likely depends on the order of the tests, or is flaky."
_VERDICTS = {
    "different": "Not reproduced: run alone, the test fails in another way.",
    "passed": "Not reproduced: run alone, the test passes.",
    "skipped": "Not reproduced: run alone, the test is skipped.",
    "timed_out": "Not reproduced: the rerun was stopped at the time limit (--timeout).",
    "died": "Not reproduced: the rerun's process ended before it could report.",
}


def why_text(data: WhyAnswer, style: Style) -> str:
    """Values get narrower until the text fits."""
    for width in _VALUE_WIDTHS:
        blocks = [_verdict(data, style), _origin(data, style), _tree(data, width, style)]
        blocks.append(_suspects(data, style))
        text = "\n\n".join(filter(None, map("\n".join, blocks)))
        if len(text.encode()) <= MOST_BYTES:
            return text
    return shortened(text.split("\n"), style)


def shortened(lines: list[str], style: Style) -> str:
    """The middle gives way."""
    size = sum(len(line.encode()) + 1 for line in lines)
    if size > MOST_BYTES:
        half = (MOST_BYTES - 60) // 2
        head, tail = _within(lines, half), _within(lines[::-1], half)[::-1]
        omitted = len(lines) - len(head) - len(tail)
        lines = [*head, style.dim(f"… {count(omitted, 'more line')}; --json has all"), *tail]
    return "\n".join(lines)


def _within(lines: list[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line.encode()) - 1) < 0:
            break
        kept.append(line)
    return kept


def _verdict(data: WhyAnswer, style: Style) -> Iterator[str]:
    failure = data["failure"]
    yield style.bold(f"#{failure['number']} {one_line(title(failure), _WIDTH)}")
    if data["reproduced"]:
        yield "Reproduced" + (":" if data["exception"] else ": it hung or died again.")
    else:
        yield style.yellow(_VERDICTS[data["outcome"]])
    if data["edited_since"]:
        yield f"Edited since the failure: {one_line(', '.join(data['edited_since']), _WIDTH)}"
    elif data["outcome"] in ("different", "passed"):
        yield _ORDER_OR_CHANCE
    yield from failure_lines(data, style)


def failure_lines(data: RerunSummary, style: Style) -> Iterator[str]:
    if data["exception"]:
        message = exception_line(data["exception"])
        first_line = message.partition("\n")[0]
        if data["comparison"] and not first_line.endswith(":"):  # The rest is the runner's diff.
            message = first_line
        yield f"  {style.red(one_line(message, 2 * _WIDTH))}"
    if statement := data["statement"]:
        yield from _quoted(statement, style)
    if differs := difference(data["comparison"], 80):
        yield f"  {differs}"


def _quoted(place: QuotedLine, style: Style) -> Iterator[str]:
    where = style.cyan(f"{one_line(place['path'], 100)}:{place['line']}")
    yield f"  {where}  {one_line(place['source'] or '', _WIDTH)}".rstrip()


def _origin(data: WhyAnswer, style: Style) -> Iterator[str]:
    if origin := data["origin"]:
        call, maker = _short(origin["call"]), _short(origin["made_by"])
        how = f"passed it to {call} as `{origin['argument']}`" if origin["argument"] else ""
        value = style.bold(cut(origin["value"], 80))
        yield f"The wrong value, {value}, first appeared when {maker} {how or 'returned it'}:"
        yield from _quoted(origin, style)


def _tree(data: WhyAnswer, width: int, style: Style) -> Iterator[str]:
    calls = data["calls"]
    if not calls:
        yield "No function of the project was called."
        return
    shown = f"{len(calls)} of {data['calls_total']}" if len(calls) < data["calls_total"] else "all"
    yield f"{style.bold('Calls')} {style.dim(f'({shown})')}"
    times_used = Counter(_short(call["id"]) for call in calls)
    for call in calls:
        name = _short(call["id"]) if times_used[_short(call["id"])] == 1 else call["id"]
        indent = "  " * min(call["depth"] - 1, _DEEPEST_INDENT)
        gap = style.dim(_lead_in(call)) if _lead_in(call) else ""
        folded = style.dim(f" [+{call['calls_omitted']}]") if call["calls_omitted"] else ""
        head = f"{gap}{style.bold(one_line(name, 120))}({_arguments(call['args'], width)})"
        yield f"{indent}{head} {_ending(call, width, style)}{folded}{_marks(call, data, style)}"
    if any(call["calls_omitted"] for call in calls):
        yield style.dim("[+N]: calls folded beneath this one; `lines` opens them")
    if any(call["callers_omitted"] for call in calls):
        yield style.dim("… before a name: its callers are folded")
    if data["trace_truncated"]:
        yield style.yellow("The trace reached its size limit, so the last calls are missing.")
    if data["values_withheld"]:
        yield style.yellow("Values are withheld: the process ended before secrets were removed.")


def _lead_in(call: ListedCall) -> str:
    if call["callers_omitted"]:
        return "… "
    if call["depth"] > 1:
        return ""
    if call["task"]:
        return f"task {call['task']}: "
    return f"thread {call['thread']}: " if call["thread"] > 1 else ""


def _arguments(args: dict[str, Entry], width: int) -> str:
    """The receiver is seldom the news, so it gets less room."""
    parts = [
        f"{name}={_brief(value_of(entry), width // 2 if name in ('self', 'cls') else width)}"
        for name, entry in args.items()
    ]
    return cut(", ".join(parts), 3 * width)


def _brief(text: str, width: int) -> str:
    """Of an object that is far too long, the first field or two would say little."""
    kind, bracket, _ = text.partition("(")
    is_long_object = bracket and kind.isidentifier() and len(text) > 2.5 * width
    return cut(f"{kind}(…)" if is_long_object else text, width)


def cut(text: str, width: int) -> str:
    """Unlike `one_line`, it keeps the spaces within a value."""
    line = plain(text).replace("\n", "\\n")
    return line if len(line) <= width else line[: width - 1] + "…"


def _ending(call: ListedCall, width: int, style: Style) -> str:
    line = style.dim(f" at line {call['return_line']}")
    if call["raised"]:
        return style.red(f"raised {one_line(call['raised']['class'], 60)}") + line
    if call["return"] is None or (call["generator"] and value_of(call["return"]) == "None"):
        return style.dim("(generator)" if call["generator"] else "(did not finish)")
    return f"-> {cut(value_of(call['return']), width * 3 // 2)}{line}"


def _marks(call: ListedCall, data: WhyAnswer, style: Style) -> str:
    best = [each["call"] for each in data["suspects"][:ALWAYS_SHOWN]]
    marked = {
        "wrong value first seen": data["origin"] and data["origin"]["call"],
        "fails here": data["failing_call"],
        **{f"suspect {place}": call_id for place, call_id in enumerate(best, 1)},
    }
    marks = [mark for mark, call_id in marked.items() if call_id == call["id"]]
    return style.yellow(f"  <== {', '.join(marks)}") if marks else ""


def _suspects(data: WhyAnswer, style: Style) -> Iterator[str]:
    suspects = [
        Suspect(s["path"], s["function"], s["score"], s["reasons"], s["kind"], s["line"])
        for s in data["suspects"]
    ]
    if suspects:
        yield style.bold("Suspects")
        yield from suspect_lines(suspects, SUSPECTS_WITH_CALLS, style)


def _short(call_id: str) -> str:
    return one_line(call_id.rpartition(":")[2], 120)
