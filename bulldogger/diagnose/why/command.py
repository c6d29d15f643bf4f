"""Check the command that an evidence file gives for its test.

An evidence file may have come from anywhere, so it is not trusted to name a program.
"""

import os
import re
import sys

from bulldogger.base.errors import UserError
from bulldogger.evidence.files import RERUN_VARIABLES, Stored
from bulldogger.execution.plan import Plan
from bulldogger.project.layout import Project
from bulldogger.runners.registry import all_runners
from bulldogger.source.parse import SourceError, read_source

_PYTHON = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?", re.IGNORECASE)
_OPTION = re.compile(r"-P|-OO?|-W.+|-X(dev|utf8)")


def plan_for(failure: Stored, project: Project) -> Plan:
    document = failure.document
    args, cwd, variables = document["rerun_args"], document["cwd"], document.get("rerun_env", {})
    if args is None:
        raise _refusal("its runner is unknown, so its evidence has no command")
    if not args or cwd is None or any("\0" in word for word in (*args, cwd, *variables.values())):
        raise _refusal("its evidence has no valid `rerun_args` and `cwd`")
    python = sys.executable if _is_this_python(args[0]) else _python_of_tox(args[0], project)
    if python is None:
        raise UserError(
            "other_environment",
            f"This test ran under {args[0]}, and bulldogger reruns only with {sys.executable}.",
            "Use the bulldogger that is installed beside the tests, or run them again here.",
        )
    folder = os.path.normpath(os.path.join(project.root, cwd))
    if not os.path.isdir(folder) or os.path.isabs(project.relative(folder)):
        raise _refusal(f"its folder, {cwd}, is not in this project")
    is_known = all(re.fullmatch(RERUN_VARIABLES.get(k, "(?!)"), v) for k, v in variables.items())
    if not is_known or not _starts_a_runner(args[1:], folder, project):
        raise _refusal("its command does not start a test runner that bulldogger knows")
    return Plan([python, *args[1:]], variables=variables, folder=folder)


def _is_this_python(path: str) -> bool:
    """Environments link to one binary, so it is the folder that tells them apart."""
    folder, name = os.path.split(path)
    try:
        is_beside = os.path.samefile(folder, os.path.dirname(sys.executable))
        return is_beside and bool(_PYTHON.fullmatch(name))
    except OSError:
        return False


def _python_of_tox(path: str, project: Project) -> str | None:
    """If it is in an environment that tox or nox has made in this project."""
    scripts, name = os.path.split(os.path.normpath(path))
    environment = os.path.dirname(scripts)
    homes = [os.path.join(project.root, each) for each in (".tox", ".nox")]
    is_made = os.path.dirname(environment) in homes and os.path.isfile(f"{environment}/pyvenv.cfg")
    return os.path.join(scripts, name) if is_made and _PYTHON.fullmatch(name) else None


def _starts_a_runner(words: list[str], folder: str, project: Project) -> bool:
    while words and _OPTION.fullmatch(words[0]):
        words = words[1:]
    if not words:
        return False
    is_script = words[0].endswith(".py") and not words[0].startswith("-")
    script = _own_source(os.path.join(folder, words[0]), project) if is_script else b""
    return any(runner.is_started_by(words, script) for runner in all_runners())


def _own_source(script: str, project: Project) -> bytes:
    try:
        return read_source(script) if project.owns(script) else b""
    except SourceError:
        return b""


def _refusal(reason: str) -> UserError:
    return UserError(
        "cannot_rerun",
        f"This failure cannot be rerun: {reason}.",
        "`bulldogger show` has its evidence. `bulldogger run -- CMD` writes new evidence.",
    )
