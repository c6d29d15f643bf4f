"""Read a sandbox's evidence. Every file that a test reads is held against its schema."""

import functools
import json
import re

import jsonschema

from sandbox import REPOSITORY


@functools.cache
def validator(name):
    schema = json.loads((REPOSITORY / "docs/schemas" / f"{name}.schema.json").read_bytes())
    return jsonschema.Draft202012Validator(schema)


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def read(path):
    document = json.loads(path.read_bytes().decode(), parse_constant=_refuse)
    validator("evidence").validate(document)
    return document


def documents(project, section="failures"):
    index = project.index()
    validator("index").validate(index)
    return [read(project.output / "latest" / entry["path"]) for entry in index[section]]


def only(project, section="failures"):
    (document,) = documents(project, section)
    return document


def by_name(found):
    """Documents by the last part of their test's id."""
    return {re.split(r"::|\.(?=\w+$)", each["test"]["id"])[-1]: each for each in found}


def values(holder, frame=0):
    entries = holder["frames"][frame]["locals"]
    return {name: entry.get("value", "[REDACTED]") for name, entry in entries.items()}


def printed_paths(finished):
    return set(re.findall(r"bulldogger evidence: (.*\.json)", finished.text))


def written_paths(project):
    return {str(path) for path in (project.output / "latest").resolve().glob("[0-9]*.json")}


def written_text(project):
    files = [path for path in project.output.rglob("*") if path.is_file()]
    return "\n".join(f"{path.name}\n{path.read_bytes().decode(errors='replace')}" for path in files)


def rerun(project, document, **options):
    """Run the printed command from the root, and return the failures that it gives."""
    finished = project.run("sh", "-c", document["rerun"], ENABLE=1, **options)
    assert finished.code != 0, finished.text
    found = documents(project)
    assert written_paths(project) == printed_paths(finished), finished.text
    return found


def assert_reproduces(project, document, **options):
    again = rerun(project, document, **options)
    assert {each["test"]["id"] for each in again} == {document["test"]["id"]}
    assert document["fingerprint"] in {each["fingerprint"] for each in again}


def assert_no_fault(finished):
    assert "the run goes on" not in finished.text and "could not start" not in finished.text


def events(document, kind):
    return [each for each in document["timeline"] if each["kind"] == kind]


def failures_of(project, finished):
    """By name, from a run in which bulldogger followed everything that Python lets it."""
    assert_no_fault(finished)
    found = by_name(documents(project))
    gaps = {gap for each in found.values() for gap in each.get("timeline_gaps", ())}
    assert gaps <= {"swallowed exceptions, before Python 3.12"}, finished.text
    assert not any("capture_error" in each for each in found.values())
    return found
