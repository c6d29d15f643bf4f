"""What only the leading process of a run does: choose its tests, and store its recording."""

import contextlib
import re
from collections.abc import Iterable

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import plain
from bulldogger.host import notices
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record.invocation import covered_paths, named_configs, telling_options
from bulldogger.impact.record.journal import Record
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select.present import ALWAYS_READ, Present
from bulldogger.impact.select.rules import load_rules
from bulldogger.impact.select.selection import Selection, select
from bulldogger.impact.store import database, log
from bulldogger.impact.store.update import Report, Update
from bulldogger.runners.hub import Hub
from bulldogger.runners.ids import rescrubbed_id
from bulldogger.values.redact import REDACTED, Redactor


class MainProcess:
    def __init__(self, hub: Hub, redactor: Redactor, started: float) -> None:
        self._redactor = redactor
        self._hub = hub
        self._started = started
        self._selection: Selection | None = None
        self.runner = "unittest"  # Also for the runners built on it, whose ids are the same.

    def stored_writers(self) -> dict[tuple[str, str], dict[str, str]]:
        with (
            contextlib.suppress(database.Unusable, OSError),
            database.reading(self._hub.output) as found,
        ):
            return found.writers()
        return {}

    def unaffected(self) -> frozenset[str]:
        """The keys of the tests that need not run."""
        hub = self._hub
        try:
            rules = load_rules(hub.project, hub.settings)
            self._selection = select(
                self._present(), hub.output, rules, base=hub.settings.select_base
            )
        except UserError as problem:
            self._selection = Selection(run_all=problem.message.rstrip("."))
        return frozenset(test.key for test in self._selection.skipped)

    def finish(self, journals: Iterable[list[Record]]) -> None:
        run = MergedRun(self._started)
        for records in journals:
            run.take(records)
        if not (run.tests or run.collected or run.unloadable):
            return
        run.take_children()
        run.nodes[:] = map(self._without_secrets, run.nodes)
        for key, test in run.tests.items():  # A later test may have named an earlier one's value.
            run.tests[key] = test._replace(id=rescrubbed_id(test.id, self._redactor))
        present = self._present()
        self._add_surroundings(run)
        if self._selection is not None:
            self._tell_selection(self._selection, run)
        try:
            report = self._store(run, present, afresh=False)
        except database.Unusable as problem:
            notices.warn_once("store-unusable", f"{problem}; it is kept, and a new one is begun")
            report = self._store(run, present, afresh=True)
        log.log_recording(self._hub.output, run, report.missed, report.flaky)
        if report.missed:
            notices.say(
                f"bulldogger: selection would have skipped {len(report.missed)} of the failed "
                "tests, and will not again; see `bulldogger metrics`"
            )

    def _without_secrets(self, node: Node) -> Node:
        """A test may build a path or a name from a secret. A wider node then stands in."""
        if node.kind in (nodes.FILE, nodes.EXISTS, nodes.LISTING):
            path = self._redactor.scrub_command(node.path)
            if path != node.path:
                return Node(nodes.GLOB, re.sub(r"[][*?]+", "*", path.replace(REDACTED, "*")))
        elif node.kind == nodes.FIXTURE:  # It may be named for a generated class.
            return node._replace(name=self._redactor.scrub_command(node.name))
        elif node.kind in (nodes.ENV, nodes.WORD) and self._redactor.known.spans(node.name):
            is_variable = node.kind == nodes.ENV
            return node._replace(name=nodes.EVERY_VARIABLE) if is_variable else nodes.ANY_CODE
        return node

    def _present(self) -> Present:
        hub = self._hub
        options = (self.runner, telling_options(hub.arguments, hub.project))
        return Present(hub.project, hub.output, hub.launch_environ, options)

    def _add_surroundings(self, run: MergedRun) -> None:
        shared = [Node(nodes.INTERPRETER), Node(nodes.PACKAGES), Node(nodes.CONFIG, ".")]
        shared += [Node(nodes.OPTIONS, "", self.runner)]
        shared += [Node(nodes.ENV, "", name) for name in ALWAYS_READ]
        shared += [
            Node(nodes.FILE, path) for path in named_configs(self._hub.arguments, self._hub.project)
        ]
        run.serves[run.position(nodes.WHOLE_PROCESS)].update(map(run.position, shared))
        try:
            rules = load_rules(self._hub.project, self._hub.settings)
        except UserError as problem:  # Mending it changes the configuration, so all will run.
            notices.warn_once("bad-setting", str(problem))
            return
        for test in run.tests.values():
            test.needs.extend(map(run.position, rules.needs_of(test.id, test.file)))

    def _store(self, run: MergedRun, present: Present, *, afresh: bool) -> Report:
        found = run.found()
        ids, files = {test.id for test in found}, {test.file for test in found}
        covered = covered_paths(self._hub.arguments, self._hub.project, ids, files)
        with database.writing(self._hub.output, afresh=afresh) as opened:
            return Update(opened, present, run, self.runner, covered).apply()

    def _tell_selection(self, selection: Selection, run: MergedRun) -> None:
        skipped = {key for key, test in run.collected.items() if test.is_skipped}
        total = len(run.collected.keys() | run.tests.keys())
        saved = sum(test.duration for test in selection.skipped if test.key in skipped)
        name = log.keep_selection(self._hub.output, selection)
        counts = (total - len(skipped), total)
        log.log_selection(self._hub.output, name, "runner", selection.run_all, counts, saved)
        if selection.run_all:
            line = f"skipped 0 of {total} tests, because {selection.run_all}"
        else:
            line = f"skipped {len(skipped)} of {total} tests as unaffected, saving {saved:.1f} s"
        notices.say(f"bulldogger: {plain(line)} (selection {name})")
