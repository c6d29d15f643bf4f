"""What `why` answered, kept beside the failure's evidence."""

import contextlib
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import orjson

from bulldogger.evidence.files import Stored
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.project.output import RunFolder, can_write, is_run_folder
from bulldogger.source.parse import SourceError, read_source

_VERSION = 1
_PREFIX = "why-"  # Evidence files start with a digit.


@dataclass(frozen=True)
class Answer:
    evidence: str  # The failure's file.
    data: Json  # As `why --json` gives it.
    digests: Mapping[str, str | None]  # Of the code that the rerun loaded, by path.
    targets: Mapping[str, Json]  # The fields of a `Target`, for each id that was printed.


def load_why(failure: Stored) -> Json | None:
    """The `data` of the last `why` on this failure, if there was one."""
    answer = load_answer(failure.path)
    return answer.data if answer else None


def load_answer(evidence: str) -> Answer | None:
    folder, name = os.path.split(evidence)
    unreadable = contextlib.suppress(OSError, orjson.JSONDecodeError)
    with unreadable, open(os.path.join(folder, _PREFIX + name), "rb") as file:
        match orjson.loads(file.read()):
            case {"data": dict(data), "digests": dict(digests), "targets": dict(targets)} as kept:
                if kept.get("schema_version") == _VERSION:
                    return Answer(evidence, data, digests, targets)
    return None


def answers_in(output: str) -> Iterator[Answer]:
    """Newest first."""
    paths = glob.glob(os.path.join(glob.escape(output), "run-*", f"{_PREFIX}*.json"))
    for folder, name in map(os.path.split, sorted(paths, key=os.path.getmtime, reverse=True)):
        if answer := load_answer(os.path.join(folder, name.removeprefix(_PREFIX))):
            yield answer


def keep(answer: Answer) -> bool:
    """False unless the evidence is in a run folder, which alone is ours to write in."""
    folder, name = os.path.split(answer.evidence)
    if not (is_run_folder(folder) and can_write(folder)):
        return False
    fields = {"data": answer.data, "digests": answer.digests, "targets": answer.targets}
    content = orjson.dumps({"schema_version": _VERSION, **fields})
    RunFolder(folder, None).add(_PREFIX + name, [content])
    return True


def digests_of(paths: Iterable[str], project: Project) -> dict[str, str | None]:
    return {path: _digest(os.path.join(project.root, path)) for path in sorted(paths)}


def _digest(file: str) -> str | None:
    try:
        return hashlib.sha256(read_source(file)).hexdigest()[:16]
    except SourceError:
        return None
