"""What only the main process of a run does: choose its tests, and store what all have recorded."""

import contextlib
import re
from collections.abc import Iterable
from typing import TypeVar

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import count, plain
from bulldogger.host import notices
from bulldogger.host.paths import package_folders
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record.implicit_needs import add_implicit_needs
from bulldogger.impact.record.invocation import CommandLine
from bulldogger.impact.record.journal import Record
from bulldogger.impact.record.merged_run import Collected, MergedRun, TestRun
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.rules import load_rules
from bulldogger.impact.select.selection import Selection, select
from bulldogger.impact.store import database, log
from bulldogger.impact.store.update import Surprises, Update
from bulldogger.model.options import VERBOSITY
from bulldogger.model.runner import Runner
from bulldogger.runners.hub import Hub
from bulldogger.runners.ids import rescrubbed_id
from bulldogger.values.redact import REDACTED

_Test = TypeVar("_Test", Collected, TestRun)


class MainProcess:
    def __init__(self, hub: Hub, started: float) -> None:
        self._hub = hub
        self._started = started
        self._usual_folders = package_folders()  # Before a test can add to them.
        self._selection: Selection | None = None
        self._runner: Runner | None = None
        self._family = "unittest"  # The runners that are built on it have the same ids.

    def notice_runner(self) -> None:
        """The first one stands: the options must read the same when we select and when we store."""
        if self._runner is None or self._hub.host not in (None, self._family):
            self._runner, self._family = self._hub.runner, self._hub.host or self._family

    def stored_writers(self) -> dict[tuple[str, str], dict[str, str]]:
        with (
            contextlib.suppress(database.Unusable, OSError),
            database.reading(self._hub.output) as store,
        ):
            return store.writers()
        return {}

    def unaffected(self) -> frozenset[str]:
        """The keys of the tests that need not run."""
        settings = self._hub.settings
        try:
            rules = load_rules(self._hub.project, settings)
            self._selection = select(self._present(), rules, base=settings.select_base)
        except UserError as problem:
            self._selection = Selection(run_all=problem.message.rstrip("."))
        return frozenset(test.key for test in self._selection.skipped)

    def finish(self, journals: Iterable[list[Record]]) -> bool:
        """True if some of the skipped tests must now run too."""
        run = MergedRun(self._started)
        for records in journals:
            run.take(records)
        if not (run.tests or run.collected or run.unloadable):
            return False
        run.take_children()
        run.nodes[:] = map(self._with_usual_folder, run.nodes)
        self._hide_secrets(run)
        runner = self._runner or self._hub.runner
        add_implicit_needs(run, self._hub, runner, self._family, self._command_line())
        if self._selection is not None:
            self._tell_selection(self._selection, run)
        try:
            surprises = self._store(run, afresh=False)
        except database.Unusable as problem:
            notices.warn_once("store-unusable", f"{problem}; it is kept, and a new one is begun")
            surprises = self._store(run, afresh=True)
        log.log_recording(self._hub.output, run, surprises.missed, surprises.flaky)
        if surprises.missed:
            notices.say(
                f"bulldogger: selection would have skipped {len(surprises.missed)} of the failed "
                "tests, and will not again; see `bulldogger metrics`"
            )
        if surprises.owed:
            more = count(len(surprises.owed), "skipped test")
            notices.say(f"bulldogger: {more} must run too, because {plain(surprises.owed_for)}")
        return bool(surprises.owed)

    def _with_usual_folder(self, node: Node) -> Node:
        """Its path differs between machines, and under `uv run --with` between runs."""
        is_usual = node.kind == nodes.PACKAGE and node.path in self._usual_folders
        return node._replace(path="") if is_usual else node

    def _hide_secrets(self, run: MergedRun) -> None:
        """Only now are all of them known: a later test may have named an earlier one's value."""
        run.nodes[:] = map(self._node_without_secrets, run.nodes)
        run.tests = {key: self._without_secrets(test) for key, test in run.tests.items()}
        for key, test in run.collected.items():
            if not (test.is_skipped or key in run.tests):  # The others are not stored from here.
                run.collected[key] = self._without_secrets(test)

    def _without_secrets(self, test: _Test) -> _Test:
        shown = rescrubbed_id(test.id, self._hub.redactor)
        if shown == test.id:  # Its name is a part of that.
            return test
        return test._replace(id=shown, name=rescrubbed_id(test.name, self._hub.redactor))

    def _node_without_secrets(self, node: Node) -> Node:
        """A test may build a path or a name from a secret. A wider node then stands in."""
        redactor = self._hub.redactor
        if node.kind in nodes.AT_A_PATH:
            path = redactor.scrub_command(node.path)
            if path != node.path:
                return Node(nodes.GLOB, re.sub(r"[][*?]+", "*", path.replace(REDACTED, "*")))
        elif node.kind in (nodes.FIXTURE, nodes.TEMPLATE):  # It may be named for a generated class.
            return node._replace(name=redactor.scrub_command(node.name))
        elif node.kind in (nodes.ENV, nodes.WORD) and redactor.known.spans(node.name):
            is_variable = node.kind == nodes.ENV
            return node._replace(name=nodes.EVERY_VARIABLE) if is_variable else nodes.ANY_FILE
        return node

    def _command_line(self) -> CommandLine:
        hub = self._hub
        program, *words = hub.arguments or [""]
        is_script = program.endswith(".py") and hub.project.owns(program)
        # A project's runtests.py may mean anything by `-c`. `manage.py test` is Django's to read.
        is_projects = is_script and hub.host is None and words[:1] != ["test"]
        options = VERBOSITY if is_projects else (self._runner or hub.runner).options
        return CommandLine(hub.arguments, options, hub.project)

    def _present(self) -> Present:
        options = (self._family, self._command_line().options_that_matter())
        return Present(self._hub.project, self._hub.output, self._hub.launch_environ, options)

    def _store(self, run: MergedRun, *, afresh: bool) -> Surprises:
        found = run.found()
        ids, files = {test.id for test in found}, {test.file for test in found}
        covered = self._command_line().covered_paths(ids, files)
        with database.writing(self._hub.output, afresh=afresh) as store:
            return Update(store, self._present(), run, self._family, covered).apply()

    def _tell_selection(self, selection: Selection, run: MergedRun) -> None:
        skipped = {key for key, test in run.collected.items() if test.is_skipped}
        total = len(run.collected.keys() | run.tests.keys())
        saved = round(sum(test.duration for test in selection.skipped if test.key in skipped), 3)
        summary = log.SelectionSummary(total - len(skipped), len(skipped), total, saved)
        name = log.keep_selection(self._hub.output, selection, "runner", summary)
        if selection.run_all:
            line = f"skipped 0 of {total} tests, because {selection.run_all}"
        else:
            line = f"skipped {len(skipped)} of {total} tests as unaffected, saving {saved:.1f} s"
        notices.say(f"bulldogger: {plain(line)} (selection {name})")
