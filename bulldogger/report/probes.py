"""A probe file as a table, and a comparison of two as a list."""

from collections.abc import Iterator, Mapping
from itertools import islice, zip_longest
from typing import Any

from bulldogger.base.terminal import Style, count, one_line
from bulldogger.model.probe import Bucket, ProbeComparison, ProbedFunction, ProbeFile
from bulldogger.values.redact import REDACTED

_WIDTH = 140
_CLASSES_WIDTH = 44
_MOST_CALLERS = 5
_STARS = {"rest": "*", "keyrest": "**"}


def table(document: ProbeFile, style: Style) -> str:
    blocks = ["\n".join(_method(name, each, style)) for name, each in document["methods"].items()]
    return "\n\n".join(blocks) or "No target was found."


def differences(comparison: ProbeComparison, style: Style) -> str:
    found = comparison["differences"]
    if not found:
        return style.green("Identical")
    lines = [style.red(count(len(found), "difference"))]
    target = None
    for each in found:
        if each["target"] != target:
            target = each["target"]
            lines.append(style.bold(one_line(target, _WIDTH)))
        was, now = each["before"], each["after"]
        if each["field"].endswith(".samples"):  # The lists may agree for longer than a line.
            pairs = [pair for pair in zip_longest(was, now, fillvalue="-") if pair[0] != pair[1]]
            was, now = (", ".join(side) for side in zip(*pairs, strict=True))
        lines.append(f"  {one_line(each['field'], 60)}: {_side(was)} -> {_side(now)}")
    return "\n".join(lines)


def _side(value: Any) -> str:
    if isinstance(value, dict):
        value = _counted(value) or "none"
    elif isinstance(value, list):
        value = f"({', '.join(f'{kind} {name}' for kind, name in value)})"
    return one_line(value, _WIDTH * 3 // 2)


def _method(target: str, method: ProbedFunction, style: Style) -> Iterator[str]:
    totals = f"{count(method['calls'], 'call')}, {method['raised_exits']} raised"
    yield f"{style.bold(one_line(target, _WIDTH))}  {totals}"
    if not method["calls"]:
        return
    stars = {name: _STARS.get(kind, "") for kind, name in method["parameters"]}
    buckets = [(stars.get(name, "") + name, bucket) for name, bucket in method["params"].items()]
    rows = [("", "classes", "None", "first values")]
    rows += [_row(name, bucket) for name, bucket in (*buckets, ("returns", method["returns"]))]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    widths[0] = max(widths[0], len("callers"))
    for row in rows:
        start = f"  {row[0]:{widths[0]}}  {row[1]:{widths[1]}}  {row[2]:>{widths[2]}}  "
        line = start + one_line(row[3], max(_WIDTH - len(start), 40))
        yield style.dim(line) if row is rows[0] else line.rstrip()
    if method["raised"]:
        yield f"  {'raised':{widths[0]}}  {style.red(one_line(_counted(method['raised']), _WIDTH))}"
    callers = [_counted({site: n}) for site, n in islice(method["callers"].items(), _MOST_CALLERS)]
    if (others := len(method["callers"]) - len(callers)) > 0:
        callers.append(f"… and {count(others, 'other site')}")
    for label, text in zip_longest(["callers"], callers, fillvalue=""):
        yield f"  {label:{widths[0]}}  {one_line(text, _WIDTH)}"


def _row(name: str, bucket: Bucket) -> tuple[str, str, str, str]:
    samples = [sample.get("value", REDACTED) for sample in bucket["samples"]]
    more = ["…"] if bucket.get("samples_omitted") else []
    classes = one_line(_counted(bucket["classes"]), _CLASSES_WIDTH)
    return one_line(name, 30), classes, str(bucket["nil_count"]), ", ".join(samples + more)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({number})" for name, number in counts.items())
