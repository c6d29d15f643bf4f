"""Read what a runtime audit wrote. Programs mark their lines of interest with `# at: NAME`."""

import functools
import json
import re

from evidence_files import validator

# For programs: `timed` prints how long a block really took, which a busy machine can stretch.
PLANTS = """
import contextlib, os, time

@contextlib.contextmanager
def timed(name):
    began = time.monotonic()
    yield
    os.write(1, f"took {name} {(time.monotonic() - began) * 1000}\\n".encode())

def burn(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass  # at: burn
"""


@functools.cache
def _record(line):
    record = json.loads(line)
    validator("audit-session").validate(record)
    return record


def sessions(project):
    """The records of each process of the last run."""
    run = project.output / (project.output / "last-run").read_text()
    return [
        [_record(line) for line in path.read_text().splitlines()]
        for path in sorted(run.glob("audit-*.jsonl"))
    ]


def events(project, kind):
    return [each for session in sessions(project) for each in session if each["event"] == kind]


def marks(project):
    """`(path, line)` -> name, for each marked line of the project."""
    return {
        (path.relative_to(project.root).as_posix(), number): mark[1]
        for path in project.root.rglob("*.py")
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if (mark := re.search(r"# at: (.+)", line))
    }


def by_mark(project, records):
    """Events or findings, listed by the name of their line, or by their place if it has none."""
    names, found = marks(project), {}
    for record in records:
        place = record.get("site") or record["location"]
        place = (place["path"], place["line"])
        found.setdefault(names.get(place, place), []).append(record)
    return found


def true_durations(text):
    durations = {}
    for name, milliseconds in re.findall(r"took (\S+) (\S+)", text):
        durations.setdefault(name, []).append(float(milliseconds))
    return durations
