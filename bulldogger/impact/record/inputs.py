"""Notice the files, folders, variables and programs that code turns to.

Most reads in a test process are no test's concern: pytest opens source files for its tracebacks,
and each import lists folders. So for each event we look up the stack, past the standard library, to
the *reader*. For `json.load(open(path))` in the project or a library, the file is an input. If we
meet a tool first, it is not.
"""

import functools
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType, ModuleType
from typing import Any

from bulldogger.host.builtin import Builtin, observed
from bulldogger.host.frames import callers, is_within, module_of
from bulldogger.host.paths import file_of_url, is_installed, package_of
from bulldogger.host.stack import drop_own_frame, unseen
from bulldogger.host.unpatched import LAUNCH_ENVIRON, exists, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record import journal, libraries
from bulldogger.impact.record.tracer import Tracer, absolute
from bulldogger.runners import registry

__tracebackhide__ = True

# What these read, they read for themselves. So do the `loaders` of each runner.
_TOOLS = (
    *("bulldogger", "coverage", "pytest_cov", "hypothesis", "_virtualenv", "_distutils_hack"),
    *("traceback", "warnings", "_py_warnings", "_colorize", "site", "zipimport"),
    *("importlib._bootstrap", "importlib._bootstrap_external"),
    *("_frozen_importlib", "_frozen_importlib_external"),
)
_ENVIRONMENT = [sys.prefix] * (sys.prefix != sys.base_prefix)  # It counts through its packages.
_SYSTEM_FOLDERS = tuple(real.join(each, "") for each in ("/proc", "/sys", "/dev", *_ENVIRONMENT))
_READS_STATUS = ("stat", "lstat", "getsize", "getmtime")  # More of it than whether the file exists.
_IGNORES_MODE = ("exists", "lexists", "is", "get", "realpath", "_joinrealpath", "resolve", "same")
_ASKS_THE_SYSTEM = ("platform", "ctypes.util", "uuid")  # Their programs read none of the project.
_FINDS_METADATA = ("importlib.metadata", "importlib_metadata")
_WRITES = os.O_WRONLY | os.O_RDWR
_REPLACES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_SHELLS = ("sh", "bash", "dash", "zsh", "cmd.exe", "env")
_FILE_NAME_CODEC = (sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())
_READER, _GO_BETWEEN, _TOOL = "reader", "go-between", "tool"


class Inputs:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._project = tracer.project
        self.busy: set[int] = set()  # Threads that are in our own code.
        self._copying: tuple[CodeType, int] | None = None  # The place that last did.
        self._roles: dict[str, str] = {}  # By module.
        self._runners_known = 0
        self._readers: set[tuple[object, ...]] = set()

    def install(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "exec": self._on_exec,
            "open": self._on_open,
            "import": self._on_import,
            "pickle.find_class": self._on_unpickling,
            "os.listdir": self._on_listing,
            "os.scandir": self._on_entries,
            "os.mkdir": self._on_new_folder,
            **dict.fromkeys(("os.utime", "os.chmod"), self._on_touch),
            **dict.fromkeys(("sqlite3.connect", "ctypes.dlopen"), self._on_read),
            **dict.fromkeys(("os.rename", "os.link"), self._on_rename),
            **dict.fromkeys(("os.posix_spawn", "os.exec"), self._on_spawn),
            "subprocess.Popen": self._on_popen,
            "os.system": self._on_system,
        }
        guarded = self._guarded

        def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                guarded(handlers[event], arguments)

        sys.addaudithook(on_audit_event)
        on_status = functools.partial(guarded, self._on_status)
        hosts_os = sys.modules["os"]
        for name in ("stat", "lstat", "access", "readlink"):
            _observe_path_function(hosts_os, name, on_status)
        for name in ("exists", "lexists", "isfile", "isdir", "islink"):
            if not hasattr(getattr(hosts_os.path, name), "__code__"):  # In C, on Windows.
                _observe_path_function(hosts_os.path, name, on_status)
        for name, handler in (("__getitem__", self._on_variable), ("__iter__", self._on_copy)):
            method = vars(os._Environ)[name]
            stand_in = observed(method, functools.partial(guarded, handler))
            setattr(os._Environ, name, functools.update_wrapper(stand_in, method))

    def _guarded(self, handler: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        """Call the handler with the frame that caused the event, and the event's arguments."""
        thread = real.get_ident()
        if thread in self.busy:
            return
        try:
            self.busy.add(thread)  # A signal's handler may raise as soon as this returns.
            handler(real.getframe(1).f_back, *arguments)
        except (RecursionError, FileNotFoundError):  # At the limit, or in a deleted folder.
            pass
        except Exception as error:
            self._tracer.sink.fault(error)
        finally:
            self.busy.discard(thread)

    def _on_exec(self, frame: FrameType | None, code: object) -> None:
        if type(code) is CodeType:
            self._tracer.on_exec(code, frame)

    def _on_open(self, frame: FrameType | None, target: object, mode: object, flags: int) -> None:
        if flags & _WRITES:
            self._note_written(target)
        if not flags & _REPLACES:
            self._note_path(nodes.FILE, target, frame)

    def _on_read(self, frame: FrameType | None, target: object) -> None:
        if type(target) is str and target.startswith("file:"):  # An SQLite URI.
            target = file_of_url(target)
        if target != ":memory:":
            self._note_path(nodes.FILE, target, frame)

    def _on_rename(self, frame: FrameType | None, old: object, new: object, *_: object) -> None:
        self._note_written(new)

    def _on_listing(self, frame: FrameType | None, target: object) -> None:
        self._note_path(nodes.LISTING, "." if target is None else target, frame)

    def _on_entries(self, frame: FrameType | None, target: object) -> None:
        """An entry gives its size and mode with no event. `walk` and `glob` pass on only names."""
        is_direct = frame is not None and self._reader(frame)[0] is frame
        may_ask = frame and (self._tracer.owns(frame) or "stat" in frame.f_code.co_names)
        detail = nodes.ENTRIES if is_direct and may_ask else ""
        self._note_path(nodes.LISTING, "." if target is None else target, frame, detail)

    def _on_new_folder(self, frame: FrameType | None, target: object, *_: object) -> None:
        if (text := _text_of(target)) and "\0" not in text and not exists(text):
            self._note_written(text, nodes.MADE)

    def _on_touch(self, frame: FrameType | None, target: object, *_: object) -> None:
        self._note_written(target)

    def _on_unpickling(self, frame: FrameType | None, module: object, name: object) -> None:
        if type(module) is str:
            self._tracer.on_use_by_name(module, frame)

    def _on_status(self, frame: FrameType | None, target: object = None, *_: object) -> None:
        self._note_path(nodes.EXISTS, target, frame)

    def _on_import(self, frame: FrameType | None, name: str, file: object, *_: object) -> None:
        if type(file) is str and is_installed(file):
            self._tracer.on_installed(file, frame)
        elif type(file) is str:  # An extension module, built in place.
            self._tracer.sink.note_for_process(Node(nodes.FILE, self._project.relative(file)))

    def _on_variable(
        self, frame: FrameType | None, environ: object, name: object = None, *_: object
    ) -> None:
        reader, entrance = self._reader(frame)
        if reader is None or _is_mock(entrance):
            return
        # A copy goes on to read each variable, which is no sign of interest in that one.
        if self._copying != (reader.f_code, reader.f_lasti) and (text := _text_of(name)):
            self._note(Node(nodes.ENV, "", text), reader, entrance)

    def _on_copy(self, frame: FrameType | None, *_: object) -> None:
        reader, entrance = self._reader(frame)
        if reader and not _is_mock(entrance):
            self._copying = (reader.f_code, reader.f_lasti)
            self._note(Node(nodes.ENV, "", nodes.EVERY_VARIABLE), reader, entrance)

    def _on_system(self, frame: FrameType | None, command: object) -> None:
        self._on_popen(frame, None, ["sh", "-c", command], None, None)

    def _on_spawn(self, frame: FrameType | None, path: object, words: Any, environ: Any) -> None:
        self._on_popen(frame, path, words, None, environ)

    def _on_popen(
        self, frame: FrameType | None, program: object, given: Any, folder: object, environ: Any
    ) -> None:
        """We see into a Python child that keeps our variables. Any other may read any file."""
        reader, entrance = self._reader(frame)
        if reader is None or (entrance and module_of(entrance) in _ASKS_THE_SYSTEM):
            return
        texts = [_text_of(word) for word in (given if type(given) in (list, tuple) else [given])]
        name = real.basename(texts[0]) if texts else ""
        if name in _SHELLS or type(given) is str:
            texts += [word.strip("\"';<>|&()") for text in texts for word in text.split()]
        is_python = any(map(_is_python, texts if name in _SHELLS else texts[:1]))
        keeps_variables = environ is None or journal.SPOOL_VARIABLE in environ
        is_visible = is_python and keeps_variables and "-S" not in texts
        if is_visible:
            self._tracer.sink.expect_child()
        if (name in _SHELLS or not is_visible) and not _is_a_librarys_import(reader, self._tracer):
            self._tracer.sink.note(nodes.ANY_FILE, frame)
        if texts and not is_python:
            self._note_path(nodes.FILE, _on_the_path(texts[0]), frame)
        if environ is None and (not is_python or name in _SHELLS):  # It may read any of them.
            self._tracer.sink.note(Node(nodes.ENV, "", nodes.EVERY_VARIABLE), frame)
        for text in texts:
            path = real.join(_text_of(folder), text.rpartition("=")[2])
            is_seen = is_python and path.endswith(".py")
            if not is_seen and "\0" not in path and exists(path) and self._project.owns(path):
                self._note_path(nodes.FILE, path, frame)
                inside = self._project.relative(absolute(path))
                if not is_python and inside != "." and exists(real.join(path, "")):  # A folder.
                    self._tracer.sink.note(Node(nodes.GLOB, f"{inside}/**"), frame)

    def _note_written(self, target: object, kind: str = nodes.WROTE) -> None:
        if (text := _text_of(target)) and "\0" not in text and "__pycache__" not in text:
            self._tracer.sink.note_written(Node(kind, self._project.relative(absolute(text))))

    def _note_path(
        self, kind: str, target: object, frame: FrameType | None, detail: str = ""
    ) -> None:
        reader, entrance = self._reader(frame)
        if reader is None or not (text := _text_of(target)) or "\0" in text:
            return
        file = absolute(text)
        is_ours, by_us = self._project.owns(file), self._tracer.owns(reader)
        if not is_ours and (is_installed(file) or file.startswith(_SYSTEM_FOLDERS)):
            package = package_of(file) if by_us and kind == nodes.FILE else None
            if package and not file.endswith("entry_points.txt"):  # All tests rely on those.
                self._tracer.sink.note(Node(nodes.PACKAGE, *package), reader)
            return
        is_above = kind == nodes.EXISTS and self._project.root.startswith(real.join(file, ""))
        if is_above or "__pycache__" in file:
            return
        kinds = [kind]
        if kind == nodes.EXISTS and frame is not None:
            if by_us and (entrance is None or entrance.f_code.co_name in _READS_STATUS):
                kinds = [nodes.FILE]
            inner, outer = frame.f_code.co_name, (frame.f_back or frame).f_code.co_name
            is_ignored = inner.startswith(_IGNORES_MODE) or outer.startswith(_IGNORES_MODE)
            if frame is reader or not is_ignored:
                kinds.append(nodes.MODE)
        elif kind == nodes.LISTING and frame and module_of(frame).startswith(_FINDS_METADATA):
            detail = nodes.METADATA
        for each in kinds:
            self._note(Node(each, self._project.relative(file), detail), reader, entrance)

    def _note(self, node: Node, reader: FrameType, entrance: FrameType | None) -> None:
        sink = self._tracer.sink
        sink.note(node, reader)
        if node.kind == nodes.ENV:  # Some are read thousands of times, from the same few places.
            place = (node, reader.f_code, reader.f_back and reader.f_back.f_code)
            if place in self._readers:
                return None
            self._readers.add(place)
        if _is_library(reader) and not self._tracer.owns(reader):
            sink.note_loaded_by_library(node, reader)
        frame = real.getframe() if entrance else None
        while frame is not None and frame is not reader:
            if module_of(frame).partition(".")[0] in libraries.STANDARD_CACHES:
                return sink.note_loaded_by_library(node, frame)
            frame = frame.f_back
        return None

    def _reader(self, frame: FrameType | None) -> tuple[FrameType | None, FrameType | None]:
        """The code on whose behalf the standard library acts, and the function that it called.

        The first is None when that code is a tool. In a pool's thread it is the outermost frame.
        """
        if self._runners_known != len(registry.loaded):  # Its loaders may have been met before it.
            self._runners_known, self._roles = len(registry.loaded), {}
        entrance = None
        while frame is not None:
            module = module_of(frame)
            role = self._roles.get(module) or self._roles.setdefault(module, self._role_of(frame))
            if role == _READER:
                return frame, entrance
            # A loader's `get_data` is also how `pkgutil` reads a package's data.
            if role == _TOOL and ("_external" not in module or frame.f_code.co_name != "get_data"):
                return None, None
            entrance, frame = frame, frame.f_back
        return entrance, entrance

    def _role_of(self, frame: FrameType) -> str:
        module = module_of(frame)
        package = module.partition(".")[0]
        if self._tracer.owns(frame):  # Whatever its name.
            return _READER
        loaders = (each for runner in registry.loaded.values() for each in runner.loaders)
        if is_within(module, (*_TOOLS, *loaders)):
            return _TOOL
        return _GO_BETWEEN if package in sys.stdlib_module_names else _READER


def _observe_path_function(
    module: ModuleType, name: str, observer: Callable[[tuple[Any, ...]], None]
) -> None:
    """These raise no audit event."""
    function = getattr(module, name)

    @unseen
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if args and type(args[0]) is not str and isinstance(args[0], os.PathLike):
                args = (real.fspath(args[0]), *args[1:])  # So that it is asked only once.
            observer(args or (kwargs.get("path"),))
            return function(*args, **kwargs)
        except BaseException as error:
            drop_own_frame(error)
            raise

    setattr(module, name, Builtin(module, name, call))


def _is_mock(entrance: FrameType | None) -> bool:
    """`patch.dict(os.environ)` copies it only to put it back."""
    return entrance is not None and module_of(entrance) == "unittest.mock"


def _is_library(frame: FrameType) -> bool:
    package = module_of(frame).partition(".")[0]
    return package not in sys.stdlib_module_names and is_installed(frame.f_code.co_filename)


def _is_a_librarys_import(reader: FrameType, tracer: Tracer) -> bool:
    """As it loads, a library may ask a program for its version. That is none of the project's."""
    for frame in callers(reader):
        if tracer.owns(frame):
            return False
        if frame.f_code.co_name == "<module>" and module_of(frame) != "__main__":
            return True
    return False


def _on_the_path(program: str) -> str:
    folders = LAUNCH_ENVIRON.get("PATH", "").split(os.pathsep)
    found = [real.join(folder, program) for folder in folders if "\0" not in program]
    return program if real.dirname(program) else next(filter(exists, found), "")


def _is_python(word: str) -> bool:
    is_script = real.dirname(word) == real.dirname(sys.executable) or word.endswith(".py")
    return is_script or real.basename(word).startswith(("python", "pytest"))


def _text_of(target: Any) -> str:
    """Empty for a file descriptor, and for whatever else is no path."""
    try:
        path = real.fspath(target)
    except TypeError:
        return ""
    return path.decode(*_FILE_NAME_CODEC) if isinstance(path, bytes) else str.__str__(path)
