"""The selections made and the log of selections and recordings.

These are plain files beside the store, so that they also cover the times when it is unusable.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from bulldogger.base.errors import UserError
from bulldogger.host import notices
from bulldogger.host.unpatched import (
    append_file,
    exists,
    make_folder,
    now,
    read_file,
    real,
    timestamp,
)
from bulldogger.impact.nodes import Chain
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select import reasons
from bulldogger.impact.select.selection import Selection
from bulldogger.model.documents import Json
from bulldogger.project.output import prepare_output, write_atomically

LOG = "impact.jsonl"
SELECTIONS = "selections"
SELECTION_FILE = re.compile(r"[0-9a-f]{12}\.json")
_KEPT_SELECTIONS = 50
_LARGEST_LOG = 4_000_000  # Past this, its older half is dropped.
_MOST_NAMED = 20


@dataclass(frozen=True)
class SelectionSummary:
    selected: int
    skipped: int
    total: int
    estimated_time_saved_s: float


def document_of(selection: Selection) -> Json:
    """All that `explain` needs, with each chain once."""
    numbers: dict[Chain, int] = {}
    by_identity: dict[int, list[int]] = {}  # Many tests share one tuple of chains.
    selected = []
    for test, why, chains in selection.selected:
        if id(chains) not in by_identity:
            by_identity[id(chains)] = [numbers.setdefault(c, len(numbers)) for c in chains]
        selected.append((test.id, why, by_identity[id(chains)]))
    return {
        "run_all": selection.run_all,
        "selected": selected,
        "skipped": sorted(test.id for test in selection.skipped),
        "changed": [reasons.happened(*change) for change in selection.changes],
        "chains": [
            [
                {**step.node._asdict(), "text": text}
                for step, text in zip(chain, reasons.lines(chain), strict=True)
            ]
            for chain in numbers
        ],
    }


def keep_selection(
    output: str, selection: Selection, source: str, summary: SelectionSummary
) -> str:
    """Store and log it, and return its id, which is a digest: the same selection gets the same id.

    `source` is `runner`, `select` or `pre-edit`.
    """
    data = orjson.dumps(document_of(selection))
    name = digest_of(data)[:12]
    folder = real.join(output, SELECTIONS)
    with notices.guard("keep the selection"):
        prepare_output(output)
        make_folder(folder)
        write_atomically(real.join(folder, f"{name}.json"), [data])
        files = [
            real.join(folder, each)
            for each in filter(SELECTION_FILE.fullmatch, real.listdir(folder))
        ]
        with contextlib.suppress(FileNotFoundError):  # Another run is doing the same.
            files.sort(key=lambda file: real.stat(file).st_mtime_ns)
            for file in files[:-_KEPT_SELECTIONS]:
                real.unlink(file)
    counts = {field: value for field, value in vars(summary).items() if field != "skipped"}
    _log(output, "selection", selection=name, source=source, run_all=selection.run_all, **counts)
    return name


def load_selection(output: str, name: str) -> Json:
    file = f"{name.strip().lower()}.json"
    with contextlib.suppress(OSError, ValueError):
        if SELECTION_FILE.fullmatch(file):
            match orjson.loads(read_file(real.join(output, SELECTIONS, file))):
                case {"selected": list(), "skipped": list(), "chains": list()} as document:
                    return dict(document)
    raise UserError(
        "unknown_selection",
        f"There is no readable selection {name!r}. The last {_KEPT_SELECTIONS} are kept.",
        f"Take an id from `bulldogger select`, or from {real.join(output, LOG)}.",
    )


def log_recording(output: str, run: MergedRun, missed: Sequence[str], flaky: Sequence[str]) -> None:
    _log(
        output,
        "recording",
        tests=len(run.tests),
        failed=sum(test.outcome == "failed" for test in run.tests.values()),
        duration_s=round(now() - run.started, 3),
        missed=len(missed),
        missed_tests=missed[:_MOST_NAMED],
        flaky=len(flaky),
        flaky_tests=flaky[:_MOST_NAMED],
    )


def _log(output: str, operation: str, **fields: object) -> None:
    notices.log(operation, **fields)
    line = {"time": timestamp(), "pid": real.getpid(), "operation": operation, **fields}
    file = real.join(output, LOG)
    with notices.guard("write the log"):
        prepare_output(output)
        append_file(file, orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        if real.stat(file).st_size > _LARGEST_LOG:
            lines = log_lines(output)
            write_atomically(file, lines[len(lines) // 2 :])


def log_lines(output: str) -> list[bytes]:
    file = real.join(output, LOG)
    return [line + b"\n" for line in read_file(file).splitlines() if line] if exists(file) else []


def log_entries(output: str) -> Iterator[Json]:
    for line in log_lines(output):
        with contextlib.suppress(orjson.JSONDecodeError):  # Cut short by a full disk.
            if isinstance(entry := orjson.loads(line), dict):
                yield entry
