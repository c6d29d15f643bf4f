"""The state writers of each loaded file: from the store if it knows, or else by parsing."""

from bulldogger.host.unpatched import real
from bulldogger.impact.outline.build import outline_of
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.record import journal
from bulldogger.impact.record.journal import ProcessJournal
from bulldogger.project.layout import Project
from bulldogger.source.parse import SourceError, read_source


class LoadedSources:
    def __init__(self, project: Project, records: ProcessJournal) -> None:
        self._root = project.root
        self._journal = records
        self._writers: dict[str, dict[str, str]] = {}
        self.stored: dict[tuple[str, str], dict[str, str]] = {}  # By path and digest.

    def writers(self, path: str) -> dict[str, str]:
        if path not in self._writers:
            self._writers[path] = self._find(path)
        return self._writers[path]

    def _find(self, path: str) -> dict[str, str]:
        try:
            source = read_source(real.join(self._root, path))
        except SourceError:
            return {}
        digest = digest_of(source)
        if (path, digest) in self.stored:
            return self.stored[path, digest]
        outline = outline_of(path, source)
        if outline is None:
            return {}
        self._journal.add(journal.OUTLINE, path, digest, outline.packed())
        return outline.writers()
