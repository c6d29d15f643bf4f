"""Evidence files in a run folder, and its index."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from bulldogger.base.terminal import printable
from bulldogger.host.unpatched import read_file, real
from bulldogger.model.documents import Json, Unreadable, read_document
from bulldogger.model.evidence import SCHEMA_VERSION, Evidence
from bulldogger.project.output import INDEX, RunFolder, write_atomically

# The variables that `rerun_env` may hold, each with the shape of its value.
RERUN_VARIABLES = {
    "PYTHONPATH": r"(?s).+",
    "PYTHONHASHSEED": r"[0-9]{1,10}",
    "DJANGO_SETTINGS_MODULE": r"[\w.-]+",
}


_FILE_NAME = re.compile(r"(\d{3,})-.*\.json", re.DOTALL)
_LAYOUT = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
_LONGEST_STEM = 100
_SECTIONS = ("failures", "hangs", "flaky", "retried")


@dataclass(frozen=True)
class Stored:
    number: int
    path: str
    document: Evidence


@dataclass(frozen=True)
class Damaged:
    number: int
    path: str
    reason: str


def write_evidence(run: RunFolder, document: Json | Evidence, function: str) -> str:
    """The name has the test's function and never its parameters: it cannot be changed later."""
    content = orjson.dumps(document, option=_LAYOUT)
    stem = re.sub(r"[^A-Za-z0-9_.]+", "-", function)[-_LONGEST_STEM:].strip("-.")
    return run.write(f"{run.next_number('evidence'):03}-{stem or 'failure'}.json", [content])


def rewrite_evidence(path: str, document: Json) -> None:
    write_atomically(path, [orjson.dumps(document, option=_LAYOUT)])


def section_of(document: Evidence) -> str:
    """Under which list of the index a file belongs."""
    if document["kind"] == "hang":
        return "hangs"
    return (
        "flaky" if document.get("flaky") else "retried" if document.get("retried") else "failures"
    )


def evidence_paths(folder: str) -> list[tuple[int, str]]:
    matches = filter(None, map(_FILE_NAME.fullmatch, real.listdir(folder)))
    return sorted((int(match[1]), real.join(folder, match[0])) for match in matches)


def read_evidence(path: str, number: int = 0) -> Stored | Damaged:
    try:
        document = read_document(path, Evidence, "an evidence file", SCHEMA_VERSION)
    except Unreadable as reason:
        return Damaged(number, path, str(reason))
    if document["kind"] == "failure" and document["exception"] is None:
        return Damaged(number, path, "its `exception` is malformed")
    return Stored(number, path, document)


def write_index(run: RunFolder) -> None:
    """Built from the files, so that it covers every process of the run, dead ones included."""
    run.write(INDEX, _index_chunks(run.path, run.exit_code))


def indexed_exit_code(folder: str) -> int | None:
    try:
        head = read_file(real.join(folder, INDEX), 1 << 16)
    except OSError:
        return None
    found = re.search(rb'"exit_code": ?(-?[0-9]{1,10})', head.partition(b'"failures":')[0])
    return int(found[1]) if found else None


def _index_chunks(folder: str, exit_code: int | None) -> Iterator[bytes]:
    """Failures stream out, since there can be many; the other sections are short."""
    head = {"schema_version": SCHEMA_VERSION, "run_dir": printable(folder), "exit_code": exit_code}
    yield orjson.dumps(head)[:-1] + b',"failures":['
    others: dict[str, list[Json]] = {section: [] for section in _SECTIONS[1:]}
    separator = b"\n"
    for number, path in evidence_paths(folder):
        found = read_evidence(path, number)
        if isinstance(found, Damaged):
            continue
        if (section := section_of(found.document)) in others:
            others[section].append(index_entry(found))
        else:
            yield separator + orjson.dumps(index_entry(found))
            separator = b",\n"
    yield b"\n]," + orjson.dumps(others)[1:] + b"\n"


def index_entry(stored: Stored) -> Json:
    exception = stored.document["exception"]
    return {
        "path": real.basename(stored.path),
        "test": stored.document["test"],
        "exception": exception and {"class": exception["class"], "message": exception["message"]},
        "fingerprint": stored.document["fingerprint"],
    }
