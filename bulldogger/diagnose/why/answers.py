"""What `why` answered, kept beside the failure's evidence."""

import difflib
import glob
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from bulldogger.base.errors import UserError
from bulldogger.evidence.files import Stored
from bulldogger.model.answer import SCHEMA_VERSION, AnswerFile, CallAddress, WhyAnswer
from bulldogger.model.documents import Unreadable, read_document
from bulldogger.project.layout import Project
from bulldogger.project.output import RunFolder, can_write, is_run_folder
from bulldogger.source.parse import SourceError, read_source

_PREFIX = "why-"  # Evidence files start with a digit.


def load_why(failure: Stored) -> WhyAnswer | None:
    """What the last `why` on this failure answered, if there was one."""
    kept = load_answer(failure.path)
    return kept["data"] if kept else None


def load_answer(evidence: str) -> AnswerFile | None:
    """One that cannot be read counts as none, since `why` can be run again."""
    folder, name = os.path.split(evidence)
    try:
        path = os.path.join(folder, _PREFIX + name)
        return read_document(path, AnswerFile, "an answer", SCHEMA_VERSION)
    except Unreadable:
        return None


def answered_in(output: str) -> list[str]:
    """The evidence files that have an answer, those with the newest first."""
    paths = glob.glob(os.path.join(glob.escape(output), "run-*", f"{_PREFIX}*.json"))
    newest_first = map(os.path.split, sorted(paths, key=os.path.getmtime, reverse=True))
    return [os.path.join(folder, name.removeprefix(_PREFIX)) for folder, name in newest_first]


@dataclass(frozen=True)
class PrintedCall:
    """A call, and the answer that named it."""

    evidence: str  # The failure's file.
    answer: AnswerFile
    address: CallAddress


def find_call(wanted: str, evidence_files: Iterable[str]) -> PrintedCall:
    """By its whole id, or an end of it such as `total#2`. The first answer that has it counts."""
    wanted = wanted.strip().replace("\\", "/").removeprefix("./")
    known: list[str] = []
    for evidence in evidence_files:
        if (answer := load_answer(evidence)) is None:
            continue
        ids = list(answer["targets"])
        forms = (wanted, f":{wanted}", f"/{wanted}", f".{wanted}")
        found = [each for each in ids if each == wanted or each.endswith(forms[1])]
        found = found or [each for each in ids if each.endswith(forms[2:])]
        found = found or [each for each in ids if f":{each}".rpartition("#")[0].endswith(forms[1:])]
        if len(found) == 1:
            return PrintedCall(evidence, answer, answer["targets"][found[0]])
        if found:
            choices = ", ".join(found[:4])
            raise UserError("ambiguous_call", f"{wanted!r} may be {choices}.", "Give the whole id.")
        known += ids
    nearest = difflib.get_close_matches(wanted, known, n=1, cutoff=0.3)
    raise UserError(
        "no_such_call",
        f"Neither `why` nor `lines` has printed a call {wanted!r}.",
        f"Did you mean {nearest[0]}? For a folded call, run `lines` on its caller."
        if nearest
        else "Run `bulldogger why`, and take an id from it.",
    )


def keep(evidence: str, answer: AnswerFile) -> bool:
    """False unless the evidence is in a run folder, which alone is ours to write in."""
    folder, name = os.path.split(evidence)
    if not (is_run_folder(folder) and can_write(folder)):
        return False
    RunFolder(folder, None).add(_PREFIX + name, [orjson.dumps(answer)])
    return True


def digests_of(paths: Iterable[str], project: Project) -> dict[str, str | None]:
    return {path: _digest(os.path.join(project.root, path)) for path in sorted(paths)}


def _digest(file: str) -> str | None:
    try:
        return hashlib.sha256(read_source(file)).hexdigest()[:16]
    except SourceError:
        return None
