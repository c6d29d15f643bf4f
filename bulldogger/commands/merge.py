"""Join the output folders of CI shards: their stores, their logs, and their last evidence."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.evidence.files import (
    Damaged,
    evidence_paths,
    read_evidence,
    write_evidence,
    write_index,
)
from bulldogger.host.unpatched import read_file
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import database
from bulldogger.impact.store.merge import merge_history, merge_store
from bulldogger.model.test_id import function_of
from bulldogger.project.output import PACKAGES, RunFolder, last_ending, last_run, prepare_output
from bulldogger.project.settings import Settings


@dataclass
class Merged:
    shards: int
    tests: int = 0
    evidence_files: int = 0
    warnings: list[str] = field(default_factory=list)


def merge_shards(workspace: Workspace, folders: Sequence[str]) -> Merged:
    """The shards are only read. Our own folder may be among them."""
    output = workspace.output
    shards = list(dict.fromkeys(map(_output_folder, folders)))
    merged = Merged(len(shards))
    runs = [run for run in map(last_run, shards) if run and os.path.isdir(run)]
    exit_code = _worst_exit_code(shards)
    prepare_output(output)
    others = [shard for shard in shards if shard != os.path.realpath(output)]
    _merge_stores(others, Present(workspace.project, output, os.environ), merged)
    for shard in others:
        merge_history(shard, output)
    run = RunFolder.begin(output)
    run.exit_code = exit_code
    _merge_evidence(runs, run, workspace.settings, merged)
    return merged


def _worst_exit_code(shards: Sequence[str]) -> int | None:
    """Zero only if every shard is known to have ended well."""
    codes = [ending.exit_code if (ending := last_ending(shard)) else None for shard in shards]
    return next(filter(None, codes), None if None in codes else 0)


def _output_folder(given: str) -> str:
    for folder in (given, os.path.join(given, "tmp", "bulldogger")):
        if last_run(folder) or os.path.exists(database.store_path(folder)):
            return os.path.realpath(folder)
    raise UserError(
        "not_an_output_folder",
        f"{given!r} holds no store and no evidence.",
        "Name each shard's output folder, which is tmp/bulldogger unless OUTPUT_DIR is set.",
    )


def _merge_stores(shards: list[str], present: Present, merged: Merged) -> None:
    output, usable = present.output, []
    for shard in shards:
        if problem := database.problem_with(shard):
            merged.warnings.append(f"{shard}: {problem}; its tests will run again")
        else:
            usable.append(shard)
    is_spoilt = os.path.exists(database.store_path(output)) and database.problem_with(output)
    if is_spoilt:
        merged.warnings.append(f"{is_spoilt}; it is kept, and a new one is begun")
    if usable:
        with database.writing(output, afresh=bool(is_spoilt)) as ours:
            for shard in usable:
                with database.reading(shard) as theirs:
                    merge_store(theirs, ours, present)
            merged.tests = len(ours.tests())


def _merge_evidence(runs: list[str], run: RunFolder, settings: Settings, merged: Merged) -> None:
    for number, path in (each for folder in runs for each in evidence_paths(folder)):
        found = read_evidence(path, number)
        if isinstance(found, Damaged):
            merged.warnings.append(f"{path} is damaged: {found.reason}")
        else:
            write_evidence(run, found.document, function_of(found.document["test"]["id"] or ""))
            merged.evidence_files += 1
    if run.exists():
        lists = (os.path.join(folder, PACKAGES) for folder in runs)
        if packages := next(
            filter(os.path.isfile, lists), None
        ):  # The first shard's stand for all.
            run.write(PACKAGES, [read_file(packages)])
        write_index(run)
    run.finish(settings.keep_runs)
