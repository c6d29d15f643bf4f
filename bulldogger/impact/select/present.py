"""The present state of each input, as a short text that differs whenever the input does."""

import contextlib
import functools
import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping

from bulldogger.host.paths import PACKAGE_FOLDERS
from bulldogger.host.unpatched import now, read_file, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline.build import Outline, outline_of
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.select.configuration import RunnerConfig
from bulldogger.project.layout import Project
from bulldogger.source.files import Globs, files_under
from bulldogger.source.parse import SourceError, read_source

ABSENT = "absent"

# They differ from one shell or CI job to the next. Copying the environment is no use of them.
_VOLATILE = re.compile(
    r"(_|OLDPWD|PWD|SHLVL|HOSTNAME|COLUMNS|LINES|DISPLAY|WINDOWID|INVOCATION_ID|JOURNAL_STREAM)$"
    r"|(BULLDOGGER|PYTEST|COV|COVERAGE|TERM|TMUX|SSH|XDG|DBUS|VSCODE|ITERM|GPG|UV|GITHUB|RUNNER"
    r"|ACTIONS|CI|GITLAB|BUILD|BUILDKITE|CIRCLE|JENKINS|TRAVIS|SYSTEM)(_|$)"
)
# Rows of a RECORD that hold this machine's paths: scripts, editable hooks, bytecode, metadata.
_PLACED = rb"^(\.\.|_|bulldogger)|\.(pth|pyc),|\.dist-info/(?!entry_points)"
_LITTER = {"__pycache__", ".pytest_cache", ".hypothesis", ".mypy_cache", ".ruff_cache", ".coverage"}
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

    def outline_from(self, path: str, content: bytes | None) -> Outline | None:
        if content is None:
            return None
        packed = self.outlined.get((path, digest_of(content))) if self.outlined else None
        return Outline.unpack(packed) if packed else outline_of(path, content)

    @functools.cached_property
    def python_files(self) -> set[str]:
        found = files_under(self.project, self.project.root)
        return {path for path in found if path.isprintable()}

    def all_files(self) -> Iterator[str]:
        """Of any kind, less hidden folders, environments and our own."""
        for folder, folders, files in os.walk(self.project.root):
            folders[:] = [
                name
                for name in folders
                if not (name.startswith(".") or name in _LITTER or name == "node_modules")
                and real.join(folder, name) != self.output
                and self.project.owns(real.join(folder, name, "_"))
            ]
            yield from (self.project.relative(real.join(folder, name)) for name in files)

    @functools.cached_property
    def _files(self) -> list[str]:
        return list(self.all_files())

    def state(self, node: Node, config: RunnerConfig) -> str | None:
        """None if there is no telling from here."""
        match node.kind:
            case nodes.FILE:
                return self.content_digest(node.path)
            case nodes.EXISTS:
                status = self.status(node.path)
                return ABSENT if status is None else _kind(status)
            case nodes.LISTING:
                return self._listing(node.path)
            case nodes.GLOB:
                paths = self.python_files if node == nodes.ANY_CODE else self._files
                matching = sorted(filter(Globs([node.path]).match, paths))
                return _digest([(path, self.content_digest(path)) for path in matching])
            case nodes.ENV:
                return self._variable(node.name)
            case nodes.CONFIG:
                return _digest(list(config.settings_in_folder(self.absolute(node.path))))
            case nodes.INTERPRETER:
                return f"{sys.implementation.name} {sys.version.split()[0]} {sys.platform}"
            case nodes.PACKAGES:
                return _digest(sorted(_packages()))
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

    def _listing(self, path: str) -> str:
        folder = real.normpath(self.absolute(path))
        try:
            names = set(real.listdir(folder)) - _LITTER
        except OSError:
            return ABSENT
        ours = real.join(self.output, "")
        return _digest(sorted(n for n in names if not ours.startswith(real.join(folder, n, ""))))

    def _variable(self, name: str) -> str:
        if name == nodes.EVERY_VARIABLE:
            names = sorted(each for each in self._environ if not _VOLATILE.match(each))
            return _digest([self._variable(each) for each in names])
        value = self._environ.get(name.upper() if sys.platform == "win32" else name)
        return ABSENT if value is None else _digest([name, value.replace(self.project.root, "")])


def _packages() -> Iterator[str]:
    """Names and versions. One installed from a folder can change and keep its version."""
    for folder in dict.fromkeys(sys.path):
        if type(folder) is not str or not folder.endswith(PACKAGE_FOLDERS):
            continue
        with contextlib.suppress(OSError):
            for name in real.listdir(folder):
                if name.endswith((".dist-info", ".egg-info")):
                    yield name + _unreleased_content(real.join(folder, name))


def _unreleased_content(metadata: str) -> str:
    try:
        read_file(real.join(metadata, "direct_url.json"))
        rows = read_file(real.join(metadata, "RECORD")).splitlines()
    except OSError:
        return ""
    return digest_of(b"".join(sorted(row for row in rows if not re.search(_PLACED, row))))


def _kind(status: os.stat_result) -> str:
    return "folder" if stat.S_ISDIR(status.st_mode) else "present"


def _digest(data: object) -> str:
    return digest_of(ascii(data).encode())
