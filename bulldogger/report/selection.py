"""Selections, their explanations, metrics and the dependency graph, as text."""

import dataclasses
from collections.abc import Iterator, Sequence

from bulldogger.base.terminal import Style, count, plain
from bulldogger.impact.select import reasons
from bulldogger.impact.select.explain import Verdict
from bulldogger.impact.select.selection import Selection
from bulldogger.impact.store.metrics import Metrics
from bulldogger.model.documents import Json

_MOST_LISTED = 20
# name -> label, Prometheus help text
_METRICS = {
    "selection_rate": ("selection rate", "Share of the tests that selections chose to run"),
    "estimated_time_saved_s": ("estimated time saved", "Last durations of the skipped tests"),
    "fallback_rate": ("fallback rate", "Share of the selections that had to run everything"),
    "flakiness_rate": ("flakiness rate", "Share of test runs whose outcome changed with no cause"),
    "missed_selections": ("missed selections", "Failures that selection would have skipped"),
    "selections": ("selections", "Selections in the log"),
    "recordings": ("recordings", "Recorded runs in the log"),
}


def selection_text(selection: Selection, name: str, style: Style) -> str:
    chosen, total = len(selection.selected), len(selection.selected) + len(selection.skipped)
    if selection.run_all:
        return style.bold(f"Run everything: {selection.run_all}.")
    headline = f"Run {chosen} of {count(total, 'test')}" if chosen else "Nothing to run"
    lines = [f"{style.bold(headline)} {style.dim(f'(selection {name})')}"]
    by_reason: dict[tuple[str, ...], list[str]] = {}
    for test, why, _ in selection.selected:
        by_reason.setdefault(why, []).append(test.id)
    for why, ids in by_reason.items():
        lines += ["", style.yellow("; ".join(why)), *(f"  {plain(each)}" for each in ids)]
    lines += _section("Changed:", [reasons.happened(*each) for each in selection.changes], style)
    lines += _section("No test runs:", list(map(reasons.noun, selection.uncovered)), style)
    return "\n".join(lines)


def explanation_text(tests: Sequence[Verdict], changed: Sequence[str], style: Style) -> str:
    lines = []
    for test in tests[:_MOST_LISTED]:
        verdict = "is selected" if test.selected else "is not selected"
        lines += [f"{style.bold(test.id)} {verdict}:"]
        lines += [f"  {style.yellow(reason)}" for reason in test.reasons]
        for chain in test.chains:
            lines += ["  It relies on:", *(f"    -> {plain(step['text'])}" for step in chain)]
    if len(tests) > _MOST_LISTED:
        lines.append(style.dim(f"… and {len(tests) - _MOST_LISTED} more; --json lists them all"))
    if not all(test.selected for test in tests):
        lines += _section("Changed:", changed, style)
    return "\n".join(lines)


def metrics_text(metrics: Metrics) -> str:
    def shown(name: str, value: float) -> str:
        is_time = name.endswith("_s")
        return (
            f"{value:.1%}" if name.endswith("rate") else f"{value:.1f} s" if is_time else f"{value}"
        )

    values = dataclasses.asdict(metrics)
    return "\n".join(f"{_METRICS[name][0]:22}{shown(name, v)}" for name, v in values.items())


def prometheus_text(metrics: Metrics) -> str:
    """All are gauges, since the log drops its oldest lines."""
    lines = []
    for field, value in dataclasses.asdict(metrics).items():
        name = "bulldogger_" + (field + "econds" if field.endswith("_s") else field)
        lines += [f"# HELP {name} {_METRICS[field][1]}.", f"# TYPE {name} gauge", f"{name} {value}"]
    return "\n".join(lines)


def dot_lines(graph: Json) -> Iterator[str]:
    yield "digraph dependencies {"
    yield "  rankdir=LR;"
    for node in graph["nodes"]:
        label = plain(node["label"]).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        shape = "box" if node["kind"] == "test" else "ellipse"
        yield f'  n{node["id"]} [label="{label}", shape={shape}];'
    for edge in graph["edges"]:
        style = "" if edge["kind"] == "holds" else f' [label="{edge["kind"]}", style=dashed]'
        yield f"  n{edge['from']} -> n{edge['to']}{style};"
    yield "}"


def _section(title: str, items: Sequence[str], style: Style) -> list[str]:
    lines = [f"  {plain(item)}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(style.dim(f"  … and {len(items) - _MOST_LISTED} more; --json lists them all"))
    return ["", style.bold(title), *lines] if lines else []
