"""Whose code a frame runs, and which line of the project a stack is to be blamed on."""

import enum
import itertools
import os
import sys
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE
from sys import _getframe  # Bound early, past any mock.
from types import FrameType

from bulldogger.base.terminal import printable
from bulldogger.host.frames import callers, module_of
from bulldogger.host.paths import PACKAGE_FOLDERS, STANDARD_FOLDER, WRAPPER_FILE
from bulldogger.host.unpatched import real
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project

Frames = list[FrameType]  # Outermost first.

ASYNC_FLAGS = CO_COROUTINE | CO_ASYNC_GENERATOR

_INNERMOST_FRAMES = 5  # Shown whoever they belong to. Further out, only the project's are.
_MOST_FILES = 50_000
_AUDIT_FOLDER = real.join(real.dirname(__file__), "")


class CodeOrigin(enum.Enum):
    PROJECT = enum.auto()
    LIBRARY = enum.auto()
    MACHINERY = enum.auto()  # The blocking calls that it makes are not the project's to avoid.
    IMPORTER = enum.auto()
    OBSERVER = enum.auto()  # The time that it takes is not the project's either.
    AUDIT = enum.auto()


_PACKAGES = {
    **dict.fromkeys(
        ("asyncio", "anyio", "trio", "uvloop", "gevent", "linecache", "_pytest", "coverage"),
        CodeOrigin.MACHINERY,
    ),
    **dict.fromkeys(
        ("bulldogger", "bdb", "pdb", "debugpy", "pydevd", "_pydevd_bundle", "pudb", "ipdb"),
        CodeOrigin.OBSERVER,
    ),
}


def outermost_first(innermost: FrameType | None) -> Frames:
    return list(callers(innermost))[::-1]


def is_audit(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith((_AUDIT_FOLDER, WRAPPER_FILE))


def caller() -> FrameType | None:
    """The frame that called into the audit."""
    frame: FrameType | None = _getframe()
    while frame is not None and is_audit(frame):
        frame = frame.f_back
    return frame


class StackReader:
    def __init__(self, project: Project, max_frames: int) -> None:
        self._project = project
        self._max_frames = max_frames
        self._root = real.join(project.root, "")
        environment = real.join(sys.prefix, "")
        is_inside = environment.startswith(self._root) and environment != self._root
        self._installed = (STANDARD_FOLDER, *[environment] * is_inside)
        self._origins: dict[str, CodeOrigin] = {}

    def origin(self, frame: FrameType) -> CodeOrigin:
        file = frame.f_code.co_filename
        found = self._origins.get(file)
        if found is None:
            if len(self._origins) > _MOST_FILES:
                self._origins.clear()
            found = self._origins[file] = self._classify(file, frame)
        return found

    def is_project(self, file: str) -> bool:
        """As `Project.owns`, but off the disk where the path tells.

        While a loop computes, each system call costs the watchdog a 5 ms wait for the GIL.
        """
        folders = file.removeprefix(self._root).split(os.sep)
        if file.startswith(self._installed) or any(each in folders for each in PACKAGE_FOLDERS):
            return False
        return file.startswith(self._root) or self._project.owns(file)

    def site_in(self, step: Frames) -> int | None:
        """The position of the innermost frame of the project."""
        for at in range(len(step) - 1, -1, -1):
            if self.origin(step[at]) is CodeOrigin.PROJECT:
                return at
        return None

    def is_loading(self, step: Frames) -> bool:
        """Whether a server imports the application, as uvicorn does once its loop runs."""
        for frame in step:
            if (origin := self.origin(frame)) in (CodeOrigin.IMPORTER, CodeOrigin.PROJECT):
                return origin is CodeOrigin.IMPORTER
        return False

    def library_call(self, step: Frames, site: int) -> str | None:
        """The library function that the project called, as `module:name`."""
        called = next((frame for frame in step[site + 1 :] if not is_audit(frame)), None)
        if called is None or called.f_code.co_flags & ASYNC_FLAGS:  # That one was awaited.
            return None
        return printable(f"{module_of(called)}:{called.f_code.co_qualname}")

    def describe(self, step: Frames, site: int) -> Json:
        """The `site` and `stack` fields. The stack is innermost first, and always has the site."""
        frames = [frame for frame in reversed(step) if not is_audit(frame)]
        own = [frame for frame in frames if self.origin(frame) is CodeOrigin.PROJECT]
        innermost = frames[: min(_INNERMOST_FRAMES, self._max_frames - 1)]
        shown = list(dict.fromkeys([*innermost, step[site], *own]))[: self._max_frames]
        fields: Json = {"site": self._place(step[site]), "stack": list(map(self._place, shown))}
        if len(frames) > len(shown):
            fields["stack_omitted"] = len(frames) - len(shown)
        return fields

    def path_of(self, file: str) -> str:
        is_near = file.startswith(self._root) or self.is_project(file)
        return printable(self._project.relative(file) if is_near else file)

    def _place(self, frame: FrameType) -> Json:
        code = frame.f_code
        span = next(itertools.islice(code.co_positions(), max(frame.f_lasti, 0) // 2, None), None)
        return {
            "path": self.path_of(code.co_filename),
            "line": frame.f_lineno or code.co_firstlineno,
            "offset": (span and span[2]) or 0,
            "function": printable(code.co_qualname),
            "app": self.origin(frame) is CodeOrigin.PROJECT,
        }

    def _classify(self, file: str, frame: FrameType) -> CodeOrigin:
        if is_audit(frame):
            return CodeOrigin.AUDIT
        if file.startswith("<frozen importlib"):
            return CodeOrigin.IMPORTER
        package = module_of(frame).partition(".")[0]
        if package != "bulldogger" and self.is_project(file):
            return CodeOrigin.PROJECT
        return _PACKAGES.get(package, CodeOrigin.LIBRARY)
