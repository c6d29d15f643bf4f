"""Source lines of the files that a rerun loaded, without their secrets."""

import os
from collections.abc import Mapping, Sequence

from bulldogger.base.terminal import printable
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.source.text import line_at
from bulldogger.values.redact import Redactor

_LONGEST = 300


class Quotes:
    """`sources` has each file's lines that hold a secret, as only the rerun could know."""

    def __init__(
        self, project: Project, settings: Settings, sources: Mapping[str, Sequence[int]]
    ) -> None:
        self._root = project.root
        self._sources = sources
        self._redactor = Redactor(settings.redact)

    def line(self, path: str, number: int) -> str | None:
        if path not in self._sources or number in self._sources[path]:
            return None
        text = line_at(os.path.join(self._root, path), number).strip()
        return printable(self._redactor.scrub_source(text))[:_LONGEST] or None
