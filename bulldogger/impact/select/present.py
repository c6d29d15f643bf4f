"""The present state of each input, as a short text that differs whenever the input does."""

import functools
import hashlib
import os
import re
import stat
import sys
from collections.abc import Mapping

from bulldogger.host.unpatched import now, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import Outline, checked_outline_of, outline_of
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.select.configuration import RunnerConfig
from bulldogger.impact.select.packages import Packages
from bulldogger.project.layout import Project
from bulldogger.source.files import Globs, files_under
from bulldogger.source.parse import SourceError, read_source

ABSENT = "absent"

# The shell sets these anew for each command, and ours say how to run, not what.
_OF_THE_COMMAND = re.compile(r"(_|OLDPWD|PWD|SHLVL|BULLDOGGER_\w*)$")
_LITTER = {"__pycache__", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache", ".coverage"}
_OF_TOOLS = {".git", ".hg", ".jj", ".svn", ".tox", ".nox", ".idea", ".vscode", "node_modules"}
_LOG_OF_SQLITE = "-wal"  # Until a checkpoint, a database's changes are only there.
_LARGEST_READ = 4_000_000
_SETTLED_SECONDS = 2  # File times are coarse: a fresher file could change and keep its stamp.


def stamp_of(status: os.stat_result) -> str | None:
    """While it stays the same, so does the file's content. None if it is too soon to tell."""
    if now() - max(status.st_mtime, status.st_ctime) < _SETTLED_SECONDS:
        return None
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


class Present:
    """The project and its surroundings as they are now. Without a runner, `options` is None."""

    def __init__(
        self,
        project: Project,
        output: str,
        environ: Mapping[str, str],
        options: tuple[str, list[str]] | None = None,
    ) -> None:
        self.project = project
        self.options = options  # The runner's name, and its options that matter.
        self.output = output
        self.outlined: Mapping[tuple[str, str], bytes] = {}  # By workers, by path and digest.
        self.packages = Packages(project)
        self._environ = environ
        self._prefix = real.join(project.root, "")

    def status(self, path: str) -> os.stat_result | None:
        try:
            return real.stat(self.absolute(path))
        except (OSError, UnicodeEncodeError):  # A test may try a name that no file can have.
            return None

    def absolute(self, path: str) -> str:
        return path if real.isabs(path) else self._prefix + path

    def content(self, path: str) -> bytes | None:
        try:
            return read_source(self.absolute(path))
        except SourceError:
            return None

    def outline(self, path: str) -> Outline | None:
        return self.outline_from(path, self.content(path))

    def outline_from(
        self, path: str, content: bytes | None, *, has_run: bool = False
    ) -> Outline | None:
        if content is None:
            return None
        if not has_run:
            return checked_outline_of(path, content)
        packed = self.outlined.get((path, digest_of(content))) if self.outlined else None
        return Outline.unpack(packed) if packed else outline_of(path, content)

    @functools.cached_property
    def python_files(self) -> set[str]:
        project = self.project
        found = files_under(project, project.root)
        for folder in project.siblings.editable:
            found += map(project.relative, files_under(project, folder))
        return {path for path in found if path.isprintable()}

    @functools.cached_property
    def all_files(self) -> list[str]:
        """Of any kind, less those of environments, of tools and our own."""
        found: list[str] = []
        for folder, folders, files in os.walk(self.project.root):
            folders[:] = [
                name
                for name in folders
                if not (name in _LITTER or name in _OF_TOOLS)
                and real.join(folder, name) != self.output
                and self.project.owns(real.join(folder, name, "_"))
            ]
            prefix = f"{self.project.relative(folder)}/".removeprefix("./")
            found += (prefix + name for name in files if not name.startswith(".coverage"))
        return sorted(found)

    def stamp(self, node: Node) -> str | None:
        """While it stays the same, so does the node's state. None if there is no such short cut."""
        if node.kind == nodes.GLOB:
            stamps = [(path, self._file_stamp(path)) for path in self._matching(node.path)]
            return _digest(stamps) if all(stamp for _, stamp in stamps) else None
        return self._file_stamp(node.path) if node.kind == nodes.FILE else None

    def _file_stamp(self, path: str) -> str | None:
        status = self.status(path)
        is_plain = status and not self.status(path + _LOG_OF_SQLITE)
        stamp = stamp_of(status) if status and is_plain else None
        return stamp and stamp + self._link(path)

    def _matching(self, pattern: str) -> list[str]:
        outside = [path for path in self.python_files if path.startswith("../")]
        return [*filter(Globs([pattern]).match, self.all_files + sorted(outside))]

    def state(self, node: Node, config: RunnerConfig) -> str | None:
        """None if there is no telling from here."""
        match node.kind:
            case nodes.FILE:
                return self._file(node.path)
            case nodes.EXISTS:
                status = self.status(node.path)
                return (_kind(status) if status else ABSENT) + self._marks(node.path, status)
            case nodes.MODE:
                status = self.status(node.path)
                return stat.filemode(status.st_mode) if status else ABSENT
            case nodes.LISTING:
                return self._listing(node.path, node.name)
            case nodes.GLOB:
                return _digest([(path, self._roughly(path)) for path in self._matching(node.path)])
            case nodes.ENV:
                return self._variable(node.name)
            case nodes.CONFIG:
                return _digest(list(config.settings_in_folder(self.absolute(node.path))))
            case nodes.INTERPRETER:
                return f"{sys.implementation.name} {sys.version.split()[0]} {sys.platform}"
            case nodes.PACKAGES:
                return self.packages.installed()
            case nodes.PACKAGE:
                return self.packages.state(node.path, node.name) or ABSENT
        if self.options is None or self.options[0] != node.name:
            return None
        return _digest([self.options[1], sys.flags.optimize, sys.flags.dev_mode, sys.warnoptions])

    def content_digest(self, path: str) -> str:
        status = self.status(path)
        if status is None or not stat.S_ISREG(status.st_mode):
            return ABSENT if status is None else _kind(status)
        try:
            with open(self.absolute(path), "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except OSError:
            return "unreadable"

    def _file(self, path: str) -> str:
        log = self.status(path + _LOG_OF_SQLITE)
        logged = self.content_digest(path + _LOG_OF_SQLITE) if log and log.st_size else ""
        return self.content_digest(path) + logged + self._marks(path, self.status(path))

    def _roughly(self, path: str) -> str:
        """A large file goes by its size and time, or any edit would have us read all the data."""
        status = self.status(path)
        if status and status.st_size > _LARGEST_READ:
            return f"{status.st_size} {status.st_mtime_ns}"
        return self._file(path)

    def _marks(self, path: str, status: os.stat_result | None) -> str:
        """What its owner may do with it, if that is unusual. Other bits differ between clones."""
        is_file = status is not None and stat.S_ISREG(status.st_mode)
        rights = stat.filemode(status.st_mode)[1:4] if status and is_file else "rw-"
        return ("" if rights == "rw-" else f" {rights}") + self._link(path)

    def _link(self, path: str) -> str:
        try:
            target = os.readlink(self.absolute(path))
        except (OSError, ValueError):
            return ""
        return " " + _digest(target.replace(self.project.root, ""))

    def _listing(self, path: str, detail: str) -> str:
        folder = real.normpath(self.absolute(path))
        try:
            names = set(real.listdir(folder)) - _LITTER
        except OSError:
            return ABSENT
        ours = real.join(self.output, "")
        kept = sorted(name for name in names if not ours.startswith(real.join(folder, name, "")))
        if detail == nodes.ENTRIES:
            statuses = (self.status(real.join(folder, name)) for name in kept)
            return _digest([kept, [each and (each.st_mode, _size(each)) for each in statuses]])
        return _digest([name for name in kept if not detail or name.endswith("-info")])

    def _variable(self, name: str) -> str:
        if name == nodes.EVERY_VARIABLE:
            names = sorted(each for each in self._environ if not _OF_THE_COMMAND.match(each))
            return _digest([self._variable(each) for each in names])
        value = self._environ.get(name.upper() if sys.platform == "win32" else name)
        if value is None:
            return ABSENT
        if sys.prefix != sys.base_prefix:  # `uv run --with` makes a new environment each time.
            value = value.replace(sys.prefix, "")
        return _digest([name, value.replace(self.project.root, "")])


def _size(status: os.stat_result) -> int:
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_size


def _kind(status: os.stat_result) -> str:
    return "folder" if stat.S_ISDIR(status.st_mode) else "present"


def _digest(data: object) -> str:
    return digest_of(ascii(data).encode())
