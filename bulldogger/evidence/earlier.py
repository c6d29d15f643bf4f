"""Take a secret out of the files that the run wrote before anything had named it."""

from collections.abc import Sequence

from bulldogger.evidence.document import shell_line
from bulldogger.evidence.files import Stored, evidence_paths, read_evidence, rewrite_evidence
from bulldogger.evidence.texts import with_texts_changed
from bulldogger.host.unpatched import read_file, real
from bulldogger.model.test_id import function_of
from bulldogger.project.output import RunFolder
from bulldogger.runners.ids import rescrubbed_id
from bulldogger.values.redact import Redactor

_WAIT_PER_SECOND_SPENT = 50


class EarlierFiles:
    """A pass reads every file, so in a run that keeps finding secrets some wait for a later one."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._hidden: int | None = None  # How many of the lasting secrets are in no file.
        self._due = 0.0

    def note_start(self) -> None:
        self._hidden = len(self._redactor.lasting)

    def take(self, secrets: Sequence[str]) -> None:
        """Those that came with a failure, perhaps from a worker. Others' files may hold them."""
        for secret in secrets:
            self._redactor.remember(secret)

    def catch_up(self, run: RunFolder, *, is_last: bool = False) -> None:
        started = real.monotonic()
        secrets = self._redactor.lasting[self._hidden :]
        if not secrets or not (is_last or started >= self._due):
            return
        self._hidden = len(self._redactor.lasting)
        only_these = Redactor()
        for secret in secrets:
            only_these.remember(secret)
        clues = only_these.known.clues()
        for _, path in evidence_paths(run.path) if run.exists() else ():
            if clues.search(read_file(path)):
                with run.lock():  # Another worker may be taking out a secret of its own.
                    _rescrub(path, only_these)
        self._due = started + (real.monotonic() - started) * _WAIT_PER_SECOND_SPENT


def _rescrub(path: str, redactor: Redactor) -> None:
    if not isinstance(found := read_evidence(path), Stored):
        return
    document = with_texts_changed(found.document, redactor.rescrub)
    test_id = document["test"]["id"]
    if test_id and (hidden := rescrubbed_id(test_id, redactor)) != test_id:
        document["test"]["id"] = hidden
        if args := document["rerun_args"]:  # It spells the id out, so it now runs the function.
            args = [*args[:-1], rescrubbed_id(function_of(args[-1]), redactor)]
            line = shell_line(args, document["cwd"], document.get("rerun_env", {}))
            document |= {"rerun_args": args, "rerun": line}
    if document != found.document:
        rewrite_evidence(path, document)
