"""What a test ran in: Python, the machine, the seeds, the packages and the variables it read."""

import contextlib
import os
import sys
import time
from collections.abc import Mapping
from types import FrameType

from bulldogger.base.terminal import printable
from bulldogger.host.environment import on_variable_read
from bulldogger.host.frames import module_of
from bulldogger.host.unpatched import LAUNCH_ENVIRON, exists, real
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.project.output import PACKAGES, RunFolder
from bulldogger.values.copies import cut
from bulldogger.values.redact import REDACTED, Redactor
from bulldogger.values.walk import Walk

_MOST_VARIABLES = 100
_LONGEST_VALUE = 300
# These read one variable at a time, for whoever called them.
_SETTINGS_READERS = ("environ.", "environs.", "decouple.", "starlette.config.", "dj_database_url.")


class Variables:
    """Those that the project has read outside any test, as on import, and in the running one."""

    def __init__(self, project: Project, redactor: Redactor) -> None:
        self._project = project
        self._redactor = redactor
        self._outside: dict[str, str | None] = {}
        self._latest = self._outside
        self._is_watching = False

    def watch(self) -> None:
        if not self._is_watching:
            self._is_watching = True
            on_variable_read(self._note)

    def start_test(self) -> None:
        self._latest = {}

    def finish_test(self) -> None:
        self._latest = self._outside

    def shown(self, walk: Walk) -> dict[str, str | None]:
        """None for one that was not set."""
        read = sorted((self._outside | self._latest).items())
        return {printable(name): value and self._text(name, value, walk) for name, value in read}

    def _text(self, name: str, value: str, walk: Walk) -> str:
        if walk.is_secret(name, value):
            return REDACTED
        text = printable(self._redactor.scrub_message(value, _LONGEST_VALUE))
        return text + "…" * (len(value) > _LONGEST_VALUE)

    def _note(self, name: str, value: str | None, frame: FrameType) -> None:
        # No generator here: closing one would swallow what a signal's handler raises meanwhile.
        while frame.f_back is not None and f"{module_of(frame)}.".startswith(_SETTINGS_READERS):
            frame = frame.f_back
        has_room = name in self._latest or len(self._latest) < _MOST_VARIABLES
        if has_room and self._project.owns(frame.f_code.co_filename):
            self._latest[name] = value and cut(value)


def surroundings(seeds: Mapping[str, int]) -> Json:
    """A hash seed that Python chose for itself cannot be read, and is None."""
    hash_seed = LAUNCH_ENVIRON.get("PYTHONHASHSEED", "")
    is_fixed = hash_seed.isdecimal() and hash_seed.isascii() and not sys.flags.ignore_environment
    machine = LAUNCH_ENVIRON.get("PROCESSOR_ARCHITECTURE", "")
    if sys.platform != "win32":
        machine = os.uname().machine
    return {
        "python": sys.version.partition(" ")[0],
        "platform": f"{sys.platform} {machine}".strip(),
        "timezone": printable(real.environ.get("TZ") or time.tzname[0]),
        "locale": real.setlocale(real.LC_CTYPE),
        "seeds": {"hash": int(hash_seed) if is_fixed else None, **seeds},
    }


def write_packages(run: RunFolder) -> None:
    """Once for the run. The folders' names say it all, and `importlib.metadata` is slow."""
    if exists(real.join(run.path, PACKAGES)):
        return
    versions: dict[str, str] = {}
    for folder in [each for each in sys.path if type(each) is str]:
        with contextlib.suppress(OSError, ValueError):
            for name in real.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")) and "-" in name[:-10]:
                    package, version = printable(name).rpartition(".")[0].split("-")[:2]
                    versions.setdefault(package.lower().replace("_", "-"), version)
    lines = (f"{name}=={version}\n" for name, version in sorted(versions.items()))
    run.write(PACKAGES, ["".join(lines).encode()])
