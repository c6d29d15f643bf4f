"""The evidence feature: turns the runners' events into files."""

from collections.abc import Sequence
from typing import Any

from bulldogger.evidence import deaths, hangs
from bulldogger.evidence.capture import Capturer
from bulldogger.evidence.document import Describer
from bulldogger.evidence.files import Stored, read_evidence, write_evidence, write_index
from bulldogger.host import notices
from bulldogger.host.unpatched import OUR_FOLDER, real
from bulldogger.output import RunFolder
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
from bulldogger.runners.notes import NOTE_PREFIX
from bulldogger.terminal import plain, printable
from bulldogger.values.render import Renderer

Json = dict[str, Any]

_DOCUMENT = "evidence"  # Our key among the attachments. The others become fields of the file.
_MOST_BACKGROUND = 10
_MOST_STACKS = 100  # Threads, and tasks, in the evidence of a hang.


class EvidenceListener(Listener):
    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        self._hub = hub
        self._redactor = renderer.redactor
        self._capturer = Capturer(hub.project, hub.settings, renderer)
        self._describer = Describer(hub.project, hub.settings, renderer)
        seconds = hub.settings.hang_seconds
        self._watchdog = hangs.Watchdog(seconds, self._write_hang) if seconds else None
        watched_from = hub.launch_environ.get(deaths.WATCH_VARIABLE)
        self._pulse = deaths.Pulse(watched_from) if watched_from else None
        self._watching = watched_from
        self._made_scratch = False
        self._background: list[Json] = []
        self._background_omitted = 0
        self._retried: dict[str | None, list[str]] = {}

    def run_started(self, run: RunFolder) -> None:
        if self._hub.active:
            self._capturer.snapshots.watch()
        if self._pulse:
            self._pulse.announce()

    def workers_starting(self) -> None:
        if self._watching is None:
            import tempfile  # Slow to import, and only a watcher needs it.

            self._watching = tempfile.mkdtemp(prefix="bulldogger-")
            self._made_scratch = True
            self._hub.export({deaths.WATCH_VARIABLE: self._watching})

    def test_started(self, test: Test) -> None:
        self._capturer.snapshots.new_test()
        self._background.clear()
        self._background_omitted = 0
        if self._watchdog:
            self._watchdog.watch(test)
        if self._pulse:
            self._pulse.begin(test.id, self._describer.subject(test, test.details(), "call"))

    def test_finished(self, test: Test, outcome: Outcome) -> None:
        if self._watchdog:
            self._watchdog.release()
        if self._pulse:
            self._pulse.end()

    def values_compared(self, left: Any, right: Any) -> None:
        self._capturer.note_comparison(left, right)

    def frames_at_risk(self, error: BaseException) -> None:
        self._capturer.snapshots.take(error)

    def background_error(self, error: BaseException, origin: str) -> None:
        if self._hub.test is None:
            return
        if len(self._background) < _MOST_BACKGROUND:
            found = self._capturer.settled(lambda: self._capturer.stray(error))
            self._background.append({"origin": printable(self._redactor.scrub(origin)), **found})
        else:
            self._background_omitted += 1

    def test_failed(self, failure: Failure, attachments: Attachments) -> None:
        details = failure.test.details()
        if isinstance(failure.error, ProcessDied):
            attachments[_DOCUMENT] = self._worker_death(failure, details)
            return
        messages: Json = {}
        subject, body = self._capturer.settled(lambda: self._read(failure, details, messages))
        if self._background:
            body["background"] = _rescrubbed(self._background, self._redactor.rescrub)
        if self._background_omitted:
            body["background_omitted"] = self._background_omitted
        attachments[_DOCUMENT] = self._describer.document("failure", subject, body)

    def failure_reported(self, attachments: Attachments, *, retried: bool) -> Sequence[str]:
        if _DOCUMENT not in attachments:  # The capture failed, and has said so.
            return ()
        document = attachments[_DOCUMENT]
        with notices.guard("write evidence"):
            path = self.write({**attachments, "retried": True} if retried else attachments)
            if retried:
                self._retried.setdefault(document["test"]["id"], []).append(path)
            return _lines(path, document)
        return ()

    def passed_on_retry(self, test_id: str) -> None:
        # Ids in our files are redacted.
        static = test_id.partition("[")[0]
        redacted = static + self._redactor.scrub(test_id.removeprefix(static))
        for path in self._retried.pop(redacted, ()):
            if isinstance(found := read_evidence(path), Stored):
                document = {**found.document, "flaky": True}
                write_evidence(self._hub.start_run(), document, real.basename(path))

    def run_finished(self, run: RunFolder) -> None:
        self._capturer.snapshots.unwatch()
        if self._watchdog:
            self._watchdog.close()
        if self._made_scratch and self._watching:
            scratch, self._watching, self._made_scratch = self._watching, None, False
            for dump in deaths.take_dumps(scratch):
                notices.say(dump)
        if run.owned and run.exists():
            with notices.guard("write the index"):
                write_index(run)

    def write(self, attachments: Attachments) -> str:
        others = {name: data for name, data in attachments.items() if name != _DOCUMENT}
        document = attachments[_DOCUMENT] | others
        path = write_evidence(self._hub.start_run(), document)
        notices.log("evidence", path=printable(path), test=document["test"]["id"])
        return path

    def has_company(self) -> bool:
        """For a watcher: whether any other process has joined the run."""
        return self._watching is None or bool(real.listdir(self._watching))

    def write_deaths(self, ending: str) -> None:
        """For a watcher whose child has ended: blame each test that was still running."""
        for death in deaths.take_deaths(self._watching) if self._watching else ():
            document = self._death(death, f"The process died during this test: {ending}.")
            notices.say("\n".join(_lines(self.write({_DOCUMENT: document}), document)))

    def _read(self, failure: Failure, details: Details, messages: Json) -> tuple[Json, Json]:
        if self._hub.active:
            body = self._capturer.failure(failure, details.code, messages)
        else:
            exception = self._capturer.exception(failure.error, [], messages)
            body = _missed(exception, "capture_disabled")
        subject = self._describer.subject(failure.test, details, failure.phase)
        if failure.subtest:
            subject["test"]["subtest"] = self._describer.subtest(failure.subtest)
        if failure.attempt:
            subject["test"]["attempt"] = failure.attempt
        return subject, body

    def _worker_death(self, failure: Failure, details: Details) -> Json:
        """A worker on this machine has left its stack; one elsewhere has not."""
        # Only the worker knew whether the test's parameters were secrets.
        subject = self._describer.subject(failure.test, details, failure.phase, blind=True)
        found = deaths.take_deaths(self._watching, failure.test.id) if self._watching else ()
        return self._death(next(iter(found), deaths.Death(subject, "")), str(failure.error))

    def _death(self, death: deaths.Death, message: str) -> Json:
        project = self._hub.project
        stack = [each for each in death.stack if not each[0].startswith(OUR_FOLDER)]
        ours = [position for position, (file, _, _) in enumerate(stack) if project.owns(file)]
        shown = stack[: ours[-1] + 1 if ours else None][: self._hub.settings.max_frames]
        exception = {
            "class": "ProcessDied",
            "qualified_class": "ProcessDied",
            "message": f"{message} ({death.cause})" if death.cause else message,
            "backtrace": [
                f"{project.relative(file)}:{line} in {name}" for file, line, name in shown
            ],
            "notes": [],
        }
        return self._describer.document(
            "failure", death.subject, _missed(exception, "process_died")
        )

    def _write_hang(self, test: Test, thread: int) -> None:
        details = test.details()
        capturer = self._capturer
        stacks = {"threads": hangs.running_threads(thread), "tasks": list(hangs.pending_tasks())}

        def read() -> tuple[Json, Json]:
            body: Json = {"capture_mode": "capture_frames", "exception": None, "causes": []}
            for kind, found in stacks.items():
                body[kind] = [
                    {"name": printable(self._redactor.scrub(name))}
                    | capturer.running(places, details.code)
                    for name, places in found[:_MOST_STACKS]
                ]
                if len(found) > _MOST_STACKS:
                    body[f"{kind}_omitted"] = len(found) - _MOST_STACKS
            body["frames"] = body["threads"][0]["frames"]
            body["hang_seconds"] = self._hub.settings.hang_seconds
            return self._describer.subject(test, details, "call"), body

        document = self._describer.document("hang", *capturer.settled(read))
        lines = _lines(self.write({_DOCUMENT: document}), document)
        waited = f"{document['hang_seconds']:g} s"
        headline = f"bulldogger: {plain(document['test']['id'])} is still running after {waited}"
        notices.say("\n".join(["", headline, *lines]))


def _missed(exception: Json, reason: str) -> Json:
    return {
        "capture_mode": "missed",
        "frames_unavailable_reason": reason,
        "exception": exception,
        "frames": [],
        "causes": [],
    }


def _lines(path: str, document: Json) -> list[str]:
    rerun = [f"bulldogger rerun: {plain(document['rerun'])}"] if document["rerun"] else []
    return [NOTE_PREFIX + plain(path), *rerun]


def _rescrubbed(data: Any, rescrub: Any) -> Any:
    """A copy of what was rendered earlier in the test, less the secrets learnt since."""
    if isinstance(data, list):
        return [_rescrubbed(each, rescrub) for each in data]
    if isinstance(data, dict):
        kept = ("path", "label", "class", "qualified_class", "backtrace", "reason", "locals_at")
        return {
            key: each if key in kept and not isinstance(each, dict) else _rescrubbed(each, rescrub)
            for key, each in data.items()
        }
    return rescrub(data) if isinstance(data, str) else data
