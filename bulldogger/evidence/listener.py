"""The evidence feature: turns the runners' events into files."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from bulldogger.base.terminal import plain, printable
from bulldogger.evidence import deaths, fallback, hangs
from bulldogger.evidence.capture import Capturer, More
from bulldogger.evidence.comparison import Operands
from bulldogger.evidence.document import Describer
from bulldogger.evidence.earlier import EarlierFiles
from bulldogger.evidence.effort import Effort
from bulldogger.evidence.environment import Variables, surroundings, write_packages
from bulldogger.evidence.files import (
    Stored,
    read_evidence,
    rewrite_evidence,
    write_evidence,
    write_index,
)
from bulldogger.evidence.texts import with_texts_changed, without_possible_keys
from bulldogger.evidence.watching import Watch
from bulldogger.host import notices
from bulldogger.host.stack import headroom
from bulldogger.model.documents import Json
from bulldogger.model.test_id import TestId, function_of
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import (
    Attachments,
    Details,
    Failure,
    Listener,
    Outcome,
    ProcessDied,
    Test,
)
from bulldogger.runners.hub import Hub
from bulldogger.runners.ids import rescrubbed_id
from bulldogger.runners.notes import NOTE_PREFIX
from bulldogger.values.classes import class_name
from bulldogger.values.redact import REDACTED
from bulldogger.values.render import Renderer
from bulldogger.values.walk import Walk

if TYPE_CHECKING:
    from bulldogger.evidence.timeline.recorder import Recorder

# Our key among the attachments, for the document, the test's function, and the secrets that the
# writing process may not know. Other features' attachments become fields of the file.
_OURS = "evidence"
_MOST_BACKGROUND = 10
_MOST_STACKS = 100  # Threads, and tasks, in the evidence of a hang.


class EvidenceListener(Listener):
    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        self._hub = hub
        self._redactor = renderer.redactor
        self._capturer = Capturer(hub.project, hub.settings, renderer)
        self._describer = Describer(hub.project, hub.settings, renderer)
        self._earlier = EarlierFiles(renderer.redactor)
        seconds = hub.settings.hang_seconds
        self._hang_timer = hangs.HangTimer(seconds, self._write_hang) if seconds else None
        self.watch = Watch(hub)
        self._pulse = deaths.Pulse(self.watch.folder) if self.watch.folder else None
        self._background: list[Json] = []
        self._background_omitted = 0
        self._retried: dict[str | None, list[str]] = {}
        self._secrets_sent = 0
        self._renderer = renderer
        self.variables = Variables(hub.project, renderer.redactor)
        self._recorder: Recorder | None = None

    def run_started(self, run: RunFolder) -> None:
        self._earlier.note_start()
        self._describer.new_run()
        if self._hub.active:
            settings = self._hub.settings
            # These observe any program, which has no use for a timeline until it starts a test.
            if self._hub.nested or settings.audit or settings.probe or settings.record:
                self._capturer.snapshots.watch()
            else:
                self._record()
        if self._pulse:
            self._pulse.announce()

    def workers_starting(self) -> None:
        self.watch.open()

    def test_started(self, test: Test) -> None:
        self._capturer.snapshots.new_test()
        self.variables.start_test()
        self._background.clear()
        self._background_omitted = 0
        if self._hang_timer:
            self._hang_timer.watch(test)
        self._begin_pulse(test)
        if self._hub.start_run().exists() and test.parameters().suffix:
            self._hub.id_of(test)  # Its parameters may name a secret that is in an earlier file.
        self._record().start_test()

    def streams_replaced(self) -> None:
        if self._recorder and self._hub.test is not None:
            self._recorder.streams.attach()

    def test_retried(self, test_id: str) -> None:
        if self._recorder:
            self._recorder.clear()

    def exiting(self, status: int | None) -> None:
        if self._pulse:
            self._pulse.note_exit(status)

    def test_forked(self, test: Test) -> None:
        if self.watch.folder:
            self._pulse = deaths.Pulse(self.watch.folder)
            self._begin_pulse(test)

    def fork_finished(self) -> None:
        if self._pulse:
            self._pulse.end()

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        self.variables.finish_test()
        if self._recorder:
            self._recorder.clear()
        if self._hang_timer:
            self._hang_timer.release()
        if self._pulse:
            self._pulse.end()

    def values_compared(self, left: Any, right: Any, operator: str) -> None:
        self._capturer.note_comparison(Operands(left, right, operator))

    def frames_at_risk(self, error: BaseException) -> None:
        self._capturer.snapshots.take(error)

    def background_error(self, error: BaseException, origin: str) -> None:
        if self._hub.test is None:
            return
        if self._recorder:
            self._recorder.raises.withdraw(error)
        if len(self._background) < _MOST_BACKGROUND:
            found = self._capturer.stray(error)
            self._background.append({"origin": printable(self._redactor.scrub(origin)), **found})
        else:
            self._background_omitted += 1

    def test_failed(self, failure: Failure, attachments: Attachments) -> None:
        """Each way asks less of our code than the one before, so that one of them gives a file."""
        with headroom():
            try:
                attachments[_OURS] = self._in_full(failure)
            except Exception as fault:
                notices.report_fault("capture a failure in full", fault)
                attachments[_OURS] = self._after_fault(failure, fault)
        lasting = self._redactor.lasting
        attachments[_OURS]["secrets"] = [*map(printable, lasting[self._secrets_sent :])]
        attachments[_OURS]["is_outside_tests"] = failure.is_outside_tests
        self._secrets_sent = len(lasting)

    def failure_reported(self, attachments: Attachments, *, retried: bool) -> Sequence[str]:
        ours, run = attachments[_OURS], self._hub.start_run()
        document = ours["document"]
        if ours["is_outside_tests"] and not run.owned:
            # Any child of the command may end so, and the command may expect that of it.
            if self.watch.folder:
                deaths.leave_crash(self.watch.folder, ours["document"])
            return ()
        with notices.guard("write evidence"), headroom():
            path = self.write({**attachments, "retried": True} if retried else attachments)
            write_packages(run)
            if retried:
                self._retried.setdefault(document["test"]["id"], []).append(path)
            return _lines(path, document)
        return ()

    def passed_on_retry(self, test_id: str) -> None:
        run = self._hub.start_run()
        for path in self._retried.pop(rescrubbed_id(test_id, self._redactor), ()):
            with run.lock():
                if isinstance(found := read_evidence(path), Stored):
                    rewrite_evidence(path, {**found.document, "flaky": True})

    def run_finished(self, run: RunFolder) -> None:
        self._capturer.snapshots.unwatch()
        if self._recorder:
            self._recorder.timeline.is_on = False
            self._recorder.clear()
        if self._hang_timer:
            self._hang_timer.close()
        with notices.guard("hide secrets in earlier files"):
            self._earlier.catch_up(run, is_last=True)
        with notices.guard("clean up"):
            self.watch.close()
        if run.owned and run.exists():
            with notices.guard("write the index"):
                write_index(run)

    def write(self, attachments: Attachments) -> str:
        ours, run = attachments[_OURS], self._hub.start_run()
        others = {name: data for name, data in attachments.items() if name != _OURS}
        document = ours["document"]
        if sent := ours.get("secrets"):
            self._earlier.take(sent)
        path = write_evidence(run, document | others, ours["function"])
        notices.log("evidence", path=printable(path), test=document["test"]["id"])
        with notices.guard("hide secrets in earlier files"):
            self._earlier.catch_up(run)
        return path

    def write_endings(self, ending: str, *, has_failed: bool) -> None:
        """For a watcher whose command has ended: the tests still running, and what ended it."""
        message = f"The process died during this test: {ending}."
        documents = [
            self._describer.document("failure", death.subject, self.watch.body(death, message))
            for death in self.watch.take_deaths()
        ]
        if has_failed and self.watch.folder:
            documents += deaths.take_crashes(self.watch.folder)
        for document in documents:
            function = function_of(document["test"]["id"] or "")
            path = self.write({_OURS: {"document": document, "function": function}})
            notices.say("\n".join(_lines(path, document)))

    def _begin_pulse(self, test: Test) -> None:
        if self._pulse:
            self._hub.watch_exit()
            shown = self._hub.id_of(test)
            self._pulse.begin(test.id, self._subject(test, shown, test.details(), "call"))

    def _record(self) -> "Recorder":
        if self._recorder is None:
            from bulldogger.evidence.timeline.recorder import Recorder  # Only tests need it.

            self._recorder = Recorder(self._hub.project, self._renderer, self._capturer)
        if not self._recorder.timeline.is_on:
            self._recorder.timeline.is_on = True
            self._capturer.snapshots.watch(self._recorder.hearer)
        return self._recorder

    def _subject(self, test: Test, shown: TestId, details: Details, phase: str) -> Json:
        subject = self._describer.subject(test, shown, details, phase)
        subject["test"] |= self._hub.turn_of(test)
        return subject

    def _context(self, captured: Mapping[str, str]) -> More:
        """The timeline and the environment."""
        writer = self._recorder and self._recorder.writer(captured)
        around = surroundings(self._hub.seeds)

        def fields(walk: Walk) -> Json:
            environment = around | {"variables": self.variables.shown(walk)}
            return (writer.fields(walk) if writer else {}) | {"environment": environment}

        def learn(walk: Walk) -> Callable[[], Json]:
            if writer:
                writer.learn(walk)
            return lambda: fields(walk)

        return learn

    def _in_full(self, failure: Failure) -> Json:
        test, details = failure.test, failure.test.details()
        shown = self._hub.id_of(test)  # First, since that learns the parameters' secrets.
        if isinstance(failure.error, ProcessDied):
            subject = self._describer.subject(test, shown, details, failure.phase)
            death = next(self.watch.take_deaths(test.id), deaths.Death(subject, ""))
            return self._ours(shown, death.subject, self.watch.body(death, str(failure.error)))
        subtest = failure.subtest
        if subtest:
            self._describer.subtest(subtest)  # It too learns from its parameters.
        if self._hub.active:
            if self._recorder:
                self._recorder.raises.note_failure(failure.error)
            body = self._capturer.failure(failure, details.code, self._context(failure.output))
        else:
            body = self._capturer.without_frames(failure.error, "capture_disabled")
        if self._background:
            body["background"] = with_texts_changed(self._background, self._redactor.rescrub)
        if self._background_omitted:
            body["background_omitted"] = self._background_omitted
        shown, named = self._hub.id_of(test), {}
        if subtest:
            named["subtest"] = self._describer.subtest(subtest)
        if "capture_error" in body:  # The search was cut short.
            shown = shown._replace(suffix=without_possible_keys(shown.suffix))
            named = with_texts_changed(named, without_possible_keys)
        subject = self._subject(test, shown, details, failure.phase)
        subject["test"] |= named | ({"attempt": failure.attempt} if failure.attempt else {})
        return self._ours(shown, subject, body)

    def _after_fault(self, failure: Failure, fault: Exception) -> Json:
        """The fault's own text is left out, since it could quote a secret."""
        test, project = failure.test, self._hub.project
        why = {"capture_error": f"bulldogger raised {class_name(type(fault))}"}
        test_id = printable(test.id or "")
        # With no word of the parameters, the name itself may have been made from a secret.
        function = ".".join(map(without_possible_keys, function_of(test_id).split(".")))
        suffix = f"[{REDACTED}]" * (function_of(test_id) != test_id)
        shown = TestId("", function, suffix, "", "")

        def made(details: Callable[[], Details], body: Callable[[], Json]) -> Json:
            subject = self._describer.subject(test, shown, details(), failure.phase)
            return self._ours(shown, subject, body() | why)

        try:
            return made(
                test.details, lambda: fallback.places_only(failure, project, self._capturer.sieve)
            )
        except Exception as second:
            notices.report_fault("capture a failure's frames", second)
            return made(Details, lambda: fallback.class_only(failure))

    def _ours(self, shown: TestId, subject: Json, body: Json) -> Json:
        document = self._describer.document("failure", subject, body)
        orjson.dumps(document)  # What cannot be written must fail here, while there is a remedy.
        return {"document": document, "function": shown.function}

    def _write_hang(self, test: Test, thread: int) -> None:
        details, effort = test.details(), Effort(self._redactor)
        stacks = {"threads": hangs.running_threads(thread), "tasks": list(hangs.pending_tasks())}
        self._hub.id_of(test)  # Learns the parameters' secrets.
        context = self._context({})(effort.walk)

        def read() -> Json:
            body: Json = {"capture_mode": "capture_frames", "exception": None, "causes": []}
            for kind, found in stacks.items():
                body[kind] = [
                    {"name": printable(self._redactor.scrub(name))}
                    | self._capturer.running(places, details.code, effort)
                    for name, places in found[:_MOST_STACKS]
                ]
                if len(found) > _MOST_STACKS:
                    body[f"{kind}_omitted"] = len(found) - _MOST_STACKS
            body["frames"] = body["threads"][0]["frames"]
            body["hang_seconds"] = self._hub.settings.hang_seconds
            return body | context()

        body, shown = effort.searched_body(read), self._hub.id_of(test)
        subject = self._subject(test, shown, details, "call")
        document = self._describer.document("hang", subject, body)
        path = self.write({_OURS: {"document": document, "function": shown.function}})
        waited = f"{document['hang_seconds']:g} s"
        headline = f"bulldogger: {plain(document['test']['id'])} is still running after {waited}"
        notices.say("\n".join(["", headline, *_lines(path, document)]))


def _lines(path: str, document: Json) -> list[str]:
    rerun = [f"bulldogger rerun: {plain(document['rerun'])}"] if document["rerun"] else []
    return [NOTE_PREFIX + plain(path), *rerun]
