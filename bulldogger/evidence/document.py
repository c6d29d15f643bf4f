"""The fields of an evidence file that say which test it is about, and how to run it again."""

import functools
import hashlib
import os
import re
import shlex
from collections.abc import Sequence

from bulldogger.base.terminal import printable
from bulldogger.base.version import VERSION
from bulldogger.evidence.files import RERUN_VARIABLES
from bulldogger.host import notices
from bulldogger.host.unpatched import LAUNCH_ENVIRON, real, timestamp
from bulldogger.model.documents import Json
from bulldogger.model.evidence import SCHEMA_VERSION
from bulldogger.model.test_id import TestId, function_of
from bulldogger.project.code_state import code_state
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.runners.events import Details, Subtest, Test
from bulldogger.source.text import statement_at
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer


class Describer:
    def __init__(self, project: Project, settings: Settings, renderer: Renderer) -> None:
        self._project = project
        self._settings = settings
        self._renderer = renderer
        self._redactor = renderer.redactor
        self._variables = _rerun_variables(project)

    def new_run(self) -> None:
        """The code may have been edited since this process last ran the tests."""
        vars(self).pop("_code_state", None)

    @functools.cached_property
    def _code_state(self) -> Json | None:
        with notices.guard("read the state of the code"):
            state = code_state(self._project)
            return {"commit": state.commit, "changes": state.changes} if state else None
        return None

    def document(self, kind: str, subject: Json, body: Json) -> Json:
        """The whole file: `subject` names the test, and `body` says what happened."""
        settings = self._settings
        return {
            "schema_version": SCHEMA_VERSION,
            "tool": {"name": "bulldogger", "version": VERSION},
            "kind": kind,
            "captured_at": timestamp(),
            "capture_mode": body["capture_mode"],
            "test": subject["test"],
            **body,
            **subject,
            "fingerprint": fingerprint(subject["test"], body, self._project.root),
            "code_state": self._code_state,
            "limits": {
                "max_frames": settings.max_frames,
                "max_locals": settings.max_locals,
                "max_value_length": settings.max_value_length,
            },
        }

    def subject(self, test: Test, found: TestId, details: Details, phase: str) -> Json:
        """The `test` and rerun fields."""
        test_id = test.id and found.shown
        named = {
            "framework": test.framework,
            "id": test_id,
            "file": details.file and printable(self._project.relative(details.file)),
            "line": details.line,
            "phase": phase,
        }
        rerun = details.rerun
        if rerun is None:
            return {"test": named, "rerun": None, "rerun_args": None, "cwd": None}
        holds_secret = test_id != printable(test.id or "")
        args = self._scrubbed(rerun.broad_args or rerun.args if holds_secret else rerun.args)
        cwd = printable(self._project.relative(rerun.cwd))
        return {
            "test": named,
            "rerun": shell_line(args, cwd, self._variables),
            "rerun_args": args,
            "cwd": cwd,
            **({"rerun_env": self._variables} if self._variables else {}),
        }

    def subtest(self, subtest: Subtest) -> str:
        """As unittest prints it: `[message] (name=value)`."""
        message = subtest.message
        parts = []
        if message is not None:
            text = self._renderer.text(message)
            parts.append(f"[{text[1:-1] if type(message) is str and text[0] in _QUOTES else text}]")
        if subtest.parameters:
            pairs = (f"{k}={self._renderer.text(v, k)}" for k, v in subtest.parameters.items())
            parts.append(f"({', '.join(pairs)})")
        return printable(" ".join(parts)) or "(<subtest>)"

    def _scrubbed(self, args: Sequence[str]) -> list[str]:
        """Only the runner's options can hold a secret; the program and the test must stay whole."""
        scrub = self._redactor.scrub_command
        shown = list(args)
        for position, word in enumerate(args[1:-1], 1):
            flag = args[position - 1]
            if flag.startswith("--") and "=" not in flag and not word.startswith("-"):
                shown[position] = scrub(f"{flag} {word}").removeprefix(f"{flag} ")
            elif flag != "-m":
                shown[position] = scrub(word)
        return [printable(word) for word in shown]


_QUOTES = "'\""


def _rerun_variables(project: Project) -> dict[str, str]:
    """`PYTHONPATH=src pytest` reruns only with that variable."""
    found = {name: printable(LAUNCH_ENVIRON.get(name, "")) for name in RERUN_VARIABLES}
    if not any(map(project.owns, filter(None, found["PYTHONPATH"].split(os.pathsep)))):
        del found["PYTHONPATH"]
    return {
        name: value for name, value in found.items() if re.fullmatch(RERUN_VARIABLES[name], value)
    }


def shell_line(args: Sequence[str], cwd: str, variables: dict[str, str]) -> str:
    folder = real.join(".", cwd) if cwd.startswith("-") else cwd
    if os.name == "nt":
        from subprocess import list2cmdline

        steps = [list2cmdline(["cd", folder])] * (cwd != ".")
        steps += [f'set "{name}={value}"' for name, value in variables.items()]
        return " && ".join([*steps, list2cmdline(args)])
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    steps = [shlex.join(["cd", folder])] * (cwd != ".")
    return " && ".join([*steps, " ".join([*assignments, shlex.join(args)])])


def fingerprint(test: Json, body: Json, root: str) -> str:
    """The same for failures with the same cause, wherever its lines move."""
    parts = []
    for each in (body, *body.get("causes", ())[:1]):
        exception, frames = each["exception"], each["frames"]
        parts.append(exception["qualified_class"] if exception else "hang")
        in_app = next((frame for frame in frames if frame["app"]), None)
        # A test that calls straight into a library is no part of the cause.
        if in_app is None or (in_app is not frames[0] and in_app is frames[-1]):
            message = exception["message"].partition("\n")[0] if exception else ""
            parts.append(re.sub(r"0x[0-9a-f]+|\d+", "0", message))
        else:
            parts += _identity(in_app, root)
        if frames and frames[0] is not in_app:
            parts.append(frames[0]["label"])
    if not body["frames"]:
        parts.append(function_of(test["id"] or ""))
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _identity(frame: Json, root: str) -> list[str]:
    # Scrubbed afresh: the frame's own source depends on the secrets that this process has seen.
    source = statement_at(real.join(root, frame["path"]), frame["line"])
    return [frame["path"], frame["label"], _bare(source)]


@functools.lru_cache(maxsize=2000)
def _bare(source: str) -> str:
    return re.sub(r"""\s|['"]|#[^'"\n]*$""", "", Redactor().scrub_source(source), flags=re.M)
