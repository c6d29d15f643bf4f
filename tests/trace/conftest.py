import json

import pytest

from evidence_files import validator


@pytest.fixture
def events_of():
    def read(path):
        header, *events = (json.loads(line) for line in path.read_bytes().splitlines())
        for line in (header, *events[:20], *events[-5:]):
            validator("trace").validate(line)
        return events

    return read


@pytest.fixture
def last_probe(project):
    def read():
        document = json.loads((project.output / "latest/probe-001.json").read_bytes())
        validator("probe").validate(document)
        return document

    return read
