"""A probe from its start to its file. Each other process leaves a part, which the first adds up."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import orjson

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import printable
from bulldogger.host import notices
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Unreadable, read_document
from bulldogger.model.probe import ProbePart
from bulldogger.project.output import RunFolder, write_atomically
from bulldogger.trace.observations import Observation, OpenObservations
from bulldogger.trace.probe import probe_file
from bulldogger.trace.probe.counter import ProbeContext
from bulldogger.trace.probe.finder import TargetFinder
from bulldogger.trace.probe.targets import ProbeTarget, resolve
from bulldogger.trace.secrets import CallSecrets


def _well_formed(texts: Sequence[str]) -> Iterator[ProbeTarget]:
    """The others are reported with the unknown ones, and must not stop these."""
    for text in texts:
        with contextlib.suppress(UserError):
            yield ProbeTarget.parse(text)


class ProbeSession(Observation):
    """What `bulldogger.probe` gives. `path` is the probe file, once the block has ended."""

    def __init__(self, observations: OpenObservations, targets: Sequence[str]) -> None:
        hub, renderer = observations.hub, observations.renderer
        super().__init__(observations)
        self._texts = list(dict.fromkeys(targets))
        secrets = CallSecrets(hub.project, renderer.redactor)
        context = ProbeContext(
            hub.project, renderer, secrets, hub.settings.max_samples, self._promise_part
        )
        self._finder = TargetFinder(list(_well_formed(self._texts)), context)
        self._name = probe_file.RUN_PROBE
        self._writes_file = False
        self._has_started = False  # A supervisor only adds up.
        self._part_path: str | None = None
        self._problems: list[UserError] = []

    def __enter__(self) -> Self:
        if self._hub.settings.forbidden:
            return self
        if self._run is not None:
            raise UserError("usage", "A probe serves one block.", "Call `bulldogger.probe` again.")
        for target in map(ProbeTarget.parse, self._texts):
            if (namespace := target.loaded_module()) is not None:
                resolve(target, namespace)
            else:
                from bulldogger.trace.probe.lookup import check  # Slow to import.

                check(target, self._hub.project)
        self._run = self._hub.start_run()
        number = self._run.next_number("probe") + bool(self._hub.settings.probe)
        self._name, self._writes_file = f"probe-{number:03}.json", True
        self._start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        super().__exit__(kind)
        if self._problems and kind is None:
            raise self._problems[0]

    def open_for_run(self, run: RunFolder) -> Self:
        self._run, self._writes_file = run, run.owned
        if self._hub.active:
            self._start()
        return self

    def forked(self) -> None:
        self._writes_file, self._part_path = False, None
        self._finder.reset()

    def checkpoint(self) -> None:
        if self._part_path is not None:
            write_atomically(self._part_path, [orjson.dumps(self._finder.part())])

    def close(self) -> list[str]:
        self._finder.stop()
        self._observations.remove(self)
        if self._run is None:
            return []
        own = self._finder.part()
        if not self._writes_file:
            if own["methods"] or own["problems"]:
                self._promise_part()
                self.checkpoint()
            return []
        everyone = [*([own] if self._has_started else []), *self._take_parts(self._run)]
        document = probe_file.build(self._texts, everyone, self._hub.project, self._hub.settings)
        layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        path = self._run.write(self._name, [orjson.dumps(document, option=layout)])
        self.path, self._problems = Path(path), probe_file.problems_in(document)
        notices.log("probe", path=printable(path), targets=self._texts)
        warnings = probe_file.warnings_in(document)
        return [
            f"bulldogger probe: {path}",
            *(f"bulldogger: {each} (unknown-target)" for each in self._problems),
            *(f"bulldogger: {each} (probe-incomplete)" for each in warnings),
        ]

    def _start(self) -> None:
        self._has_started = True
        self._finder.start()
        self._observations.add(self)

    def _promise_part(self) -> None:
        """An empty part tells of a process that counted calls, and died before saving them."""
        if not self._writes_file and self._part_path is None and self._run is not None:
            number = self._run.next_number("probe-part")
            self._part_path = self._run.write(f".{self._name}.{number:06}", [])

    def _take_parts(self, run: RunFolder) -> list[ProbePart | None]:
        names = sorted(real.listdir(run.path)) if run.exists() else []
        parts: list[ProbePart | None] = []
        for path in (real.join(run.path, n) for n in names if n.startswith(f".{self._name}.")):
            try:
                parts.append(read_document(path, ProbePart, "a part of a probe file"))
            except Unreadable:
                parts.append(None)
            real.unlink(path)
        return parts
