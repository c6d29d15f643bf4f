"""Find out whether the hook is live for a Python, and if not, why."""

import difflib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import orjson

from bulldogger.evidence.deaths import WATCH_VARIABLE
from bulldogger.project.layout import ROOT_VARIABLE, Project
from bulldogger.project.output import RUN_VARIABLE, can_write, output_folder
from bulldogger.project.settings import PREFIX, VARIABLES, Settings, load_settings
from bulldogger.runners.adapters.pytest import unsupported
from bulldogger.runners.hub import IN_TEST_VARIABLE

_INTERNAL = (RUN_VARIABLE, ROOT_VARIABLE, IN_TEST_VARIABLE, WATCH_VARIABLE)
_TIME_LIMIT = 60

# Fails one test the way a user's would, in a Python that we have only given the variable.
_TRIAL = """
import importlib.metadata, importlib.util, json, os, site, sys
booted = "bulldogger.boot" in sys.modules
import unittest
class Trial(unittest.TestCase):
    def runTest(self):
        self.fail()
unittest.TestSuite([Trial()]).run(unittest.TestResult())
def version(name):
    return next((each.version for each in importlib.metadata.distributions(name=name)), "")
folders = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps({
    "version": sys.version.split()[0],
    "booted": booted,
    "pytest": [version(name) for name in ("pytest", "pluggy")],
    "installed": importlib.util.find_spec("bulldogger") is not None,
    "pth": any(os.path.exists(os.path.join(each, "bulldogger.pth")) for each in folders),
}))
"""


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "problem"]
    detail: str
    remedy: str | None = None


def examine(project: Project, python: str | None) -> list[Check]:
    settings, problems = load_settings(project, os.environ)
    return [
        *_hook(python or sys.executable),
        _switch(settings),
        *(Check("settings", "problem", each.message, each.remediation) for each in problems),
        *_misspelt_variables(),
        Check("project", "ok", project.root),
        _output(output_folder(settings, project)),
    ]


def _hook(python: str) -> list[Check]:
    environ = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    with tempfile.TemporaryDirectory() as folder:
        output = os.path.join(folder, "output")
        environ |= {PREFIX + "ENABLE": "1", PREFIX + "OUTPUT_DIR": output}
        command = [os.path.abspath(python) if os.sep in python else python, "-c", _TRIAL]
        try:
            trial = subprocess.run(
                command, cwd=folder, env=environ, capture_output=True, timeout=_TIME_LIMIT
            )
            facts = orjson.loads(trial.stdout.strip().rpartition(b"\n")[2])
        except (OSError, subprocess.TimeoutExpired, orjson.JSONDecodeError) as error:
            detail = f"{python} did not run the trial test ({type(error).__name__})"
            return [
                Check("hook", "problem", detail, "Give --python a working Python 3.11 or later.")
            ]
        if os.path.isdir(output):
            live = Check("hook", "ok", f"a trial failure left evidence (Python {facts['version']})")
            problem = unsupported(*facts["pytest"])
            return [
                live,
                *([Check("runner", "problem", problem, "Upgrade it.")] if problem else []),
            ]
    if not facts["installed"]:
        detail, remedy = f"bulldogger is not installed for {python}", "Install it there with pip."
    elif facts["booted"]:
        said = trial.stderr.decode(errors="replace").strip() or "no message"
        detail, remedy = f"bulldogger started but wrote nothing: {said}", "Reinstall it."
    else:
        fault = "was not run" if facts["pth"] else "is in no site-packages folder"
        detail = f"bulldogger.pth {fault} for {python}"
        remedy = (
            "Reinstall with pip, or put `import bulldogger; bulldogger.boot()` in sitecustomize.py."
        )
    return [Check("hook", "problem", detail, remedy)]


def _switch(settings: Settings) -> Check:
    if settings.forbidden:
        return Check("switch", "problem", "BULLDOGGER_DISABLE beats every switch", "Unset it.")
    if settings.switched_on:
        return Check("switch", "ok", "switched on")
    remedy = "Set BULLDOGGER_ENABLE=1, or use `bulldogger run -- CMD`."
    return Check("switch", "note", "switched off in this shell", remedy)


def _misspelt_variables() -> Iterator[Check]:
    for name in sorted(os.environ):
        if name.upper().startswith(PREFIX) and name not in VARIABLES + _INTERNAL:
            nearest = difflib.get_close_matches(name.upper(), VARIABLES, n=1, cutoff=0.8)
            remedy = f"Did you mean {nearest[0]}?" if nearest else "Unset it."
            yield Check("settings", "problem", f"{name} is not a setting.", remedy)


def _output(folder: str) -> Check:
    if can_write(folder):
        return Check("output", "ok", folder)
    return Check("output", "problem", f"{folder} cannot be written", "Set BULLDOGGER_OUTPUT_DIR.")
