"""How well selection is working, from the log."""

from dataclasses import dataclass

from bulldogger.impact.store.log import log_entries
from bulldogger.model.documents import Json


@dataclass(frozen=True)
class Metrics:
    selection_rate: float
    estimated_time_saved_s: float
    fallback_rate: float
    flakiness_rate: float
    missed_selections: int
    selections: int
    recordings: int


def metrics_of(output: str) -> Metrics:
    entries = list(log_entries(output))
    recordings = [each for each in entries if each.get("operation") == "recording"]
    selections = _counted([each for each in entries if each.get("operation") == "selection"])
    fallbacks = sum(bool(each.get("run_all")) for each in selections)
    return Metrics(
        selection_rate=_share(_sum(selections, "selected"), _sum(selections, "total")),
        estimated_time_saved_s=round(_sum(selections, "estimated_time_saved_s"), 3),
        fallback_rate=_share(fallbacks, len(selections)),
        flakiness_rate=_share(_sum(recordings, "flaky"), _sum(recordings, "tests")),
        missed_selections=int(_sum(recordings, "missed")),
        selections=len(selections),
        recordings=len(recordings),
    )


def _counted(selections: list[Json]) -> list[Json]:
    """Asking what an edit would do is no selection, and asking before a run is no second one."""
    made = [each for each in selections if each.get("source") != "pre-edit"]
    return [
        each
        for each, following in zip(made, [*made[1:], {}], strict=False)
        if each.get("source") == "runner" or each.get("selection") != following.get("selection")
    ]


def _sum(entries: list[Json], field: str) -> float:
    return sum(each[field] for each in entries if isinstance(each.get(field), int | float))


def _share(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0
