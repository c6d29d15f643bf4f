"""Watch the project's code as it is loaded, and pass what runs on to a sink.

To hear of every call would be slow. So when a module of the project starts, each of its functions
gets a tag, reports its first call, and is then silent until the next test re-arms it.

Children of a test load this too, so it imports little.
"""

import importlib
import sys
from types import CodeType, FrameType
from typing import Protocol

from bulldogger.host.frames import callers, module_of
from bulldogger.host.paths import is_installed, is_our_file, package_of
from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record import libraries
from bulldogger.impact.record.tags import IS_FUNCTION, CodeTag, ModuleTag
from bulldogger.monitor.first_calls import FirstCalls
from bulldogger.project.layout import Project

_IMPORT_MODULE = importlib.import_module.__code__
_IMPORTLIB = sys.modules["_frozen_importlib"]
_CALLED = 2  # How many frames above `_on_call` the called function's is.
_SHARED_SLOT = "bulldogger.monitor.tracing"  # On 3.11, beside another tracer, it comes between.


def _file_of(module: str) -> str:
    return f"/{module.replace('.', '/')}.py"


_PROBED_FILES = tuple(map(_file_of, libraries.PROBED))


class Sink(Protocol):
    def note_plain_call(self, tag: CodeTag) -> bool:
        """The quick way for most calls. False if this one needs `note_call`."""

    def note_call(self, tag: CodeTag, frame: FrameType) -> bool:
        """True to hear of the next call too."""

    def note_module(self, tag: ModuleTag, path: str, module: str) -> None: ...

    def note(self, node: Node, frame: FrameType | None) -> None:
        """The running test relies on the node. `frame` is the code that does, if it is known."""

    def note_for_process(self, node: Node) -> None: ...

    def note_loaded_by_library(self, node: Node, frame: FrameType) -> None: ...

    def note_for(self, user: Node, node: Node) -> None:
        """Whoever relies on `user` relies on the node too."""

    def note_written(self, node: Node) -> None: ...

    def expect_child(self) -> None: ...

    def fault(self, error: Exception) -> None: ...


class Tracer:
    sink: Sink

    def __init__(self, project: Project) -> None:
        self.project = project
        self.calls: FirstCalls[CodeTag] = FirstCalls(self._on_call, self._on_loss)
        self._import_module = CodeTag(Node(nodes.WORD))
        self._find_spec = CodeTag(Node(nodes.WORD))
        self._probe = CodeTag(Node(nodes.WORD))
        self._packages: set[tuple[str, str]] = set()  # Those that have been imported.

    def send_to(self, sink: Sink) -> None:
        self.sink = sink
        self.calls.watch(_IMPORT_MODULE, self._import_module, "importlib")
        self.calls.watch(_IMPORTLIB._find_spec.__code__, self._find_spec, _IMPORTLIB.__name__)
        self.calls.rearm()

    def owns(self, frame: FrameType) -> bool:
        return self.project.owns(frame.f_code.co_filename)

    def on_exec(self, code: CodeType, caller: FrameType | None) -> None:
        file = code.co_filename
        if file.startswith("<doctest"):
            self.sink.note(nodes.DOCTEST, None)
            self._note_words(code, caller)
        elif file.startswith("<"):
            if caller is None or self.owns(caller):  # `python -c`, or the project's `eval`.
                self._note_words(code, caller)
        elif code.co_name == "<module>":
            self.on_installed(file, caller)
            if self._is_of_a_library(file):
                self._probe_library(code)
            elif file.endswith(".py"):
                self.calls.watch_module(code, ModuleTag(Node(nodes.IMPORT)))
            elif not file.startswith(real.join(sys.prefix, "")):  # A script, or a template.
                self.sink.note(Node(nodes.FILE, self.project.relative(file)), caller)
                self._note_words(code, caller)

    def on_installed(self, file: str, frame: FrameType | None) -> None:
        """A module is being loaded. If it is the first of a package, note who wanted that."""
        package = package_of(file)
        if package is None or package in self._packages or is_our_file(file):
            return
        node, importer = Node(nodes.PACKAGE, *package), _outside_the_standard_library(frame)
        if importer is not None and is_our_file(importer.f_code.co_filename):
            return
        self._packages.add(package)
        if importer is not None and self.owns(importer):
            self.sink.note(node, importer)
        else:
            other = importer and package_of(importer.f_code.co_filename)
            self.sink.note_for(Node(nodes.PACKAGE, *other) if other else nodes.WHOLE_PROCESS, node)

    def on_use_by_name(self, name: str, frame: FrameType | None) -> None:
        """As when a pickle names a class."""
        if not self._is_a_library(name):
            self.sink.note(nodes.word(nodes.AS_VALUE, name.rpartition(".")[2]), frame)
        elif package := package_of(_file_loaded_as(name)):
            self.sink.note(Node(nodes.PACKAGE, *package), frame)

    def _probe_library(self, code: CodeType) -> None:
        file = code.co_filename.replace("\\", "/")
        for module in libraries.PROBED if file.endswith(_PROBED_FILES) else ():
            if file.endswith(_file_of(module)):
                for function in libraries.probed_in(code, module):
                    self.calls.watch(function, self._probe, module)

    def _on_loss(self) -> None:
        """We hear of no more calls, so the recording must not pass for complete."""
        self.sink.note_for_process(nodes.ANY_FILE)

    def _on_call(self, tag: CodeTag) -> bool:
        try:
            if self.sink.note_plain_call(tag):
                return False
            frame = real.getframe(_CALLED)
            while frame.f_back and frame.f_globals.get("__name__") == _SHARED_SLOT:
                frame = frame.f_back
            if tag is self._import_module:
                self._on_import_by_name(frame)
            elif tag is self._probe:
                self._on_probe(frame)
            elif tag is self._find_spec:
                self._on_search(frame)
            elif isinstance(tag, ModuleTag):
                self._on_module(tag, frame)
            else:
                return self.sink.note_call(tag, frame)
        except RecursionError:  # The test is at the limit, and about to find out.
            return True
        except Exception as error:
            self.sink.fault(error)
            return False
        return True

    def _on_probe(self, frame: FrameType) -> None:
        for node in libraries.asked_for(frame):
            self.sink.note(node, frame)
            if node.kind == nodes.TEMPLATE and (keeper := libraries.macro_file_above(frame)):
                self.sink.note_for(keeper, node)

    def _on_search(self, frame: FrameType) -> None:
        """A search for a module may fail now, and succeed once the project has one of that name."""
        name = frame.f_locals.get("name")
        if type(name) is str and not self._is_a_library(name):
            asker = _outside_the_standard_library(frame)
            if asker is None or not is_our_file(asker.f_code.co_filename):
                self.sink.note(nodes.word(nodes.WANTED, name), asker)

    def _on_module(self, tag: ModuleTag, frame: FrameType) -> None:
        code, module = frame.f_code, module_of(frame)
        # pytest's cached bytecode keeps its old file name when the project is moved.
        file = frame.f_globals.get("__file__")
        if type(file) is not str or real.basename(file) != real.basename(code.co_filename):
            file = code.co_filename
        file = absolute(file)
        path = self.project.relative(file)
        if not self.project.owns(file):
            self.sink.note_for_process(Node(nodes.FILE, path))
            return
        self._watch_functions(code, path, frame.f_globals.get("__name__"), None)
        self.sink.note_for_process(Node(nodes.EFFECTS, path))
        if module == "__main__":
            self.sink.note_for_process(Node(nodes.FUNCTION, path, nodes.MAIN_BLOCK))
        self._note_loader(path, frame)
        self.sink.note_module(tag, path, module)

    def _note_loader(self, path: str, frame: FrameType) -> None:
        """Only an import statement shows in the source. Other loaders may use all in the module."""
        is_statement = True
        is_import = False
        for caller in callers(frame.f_back):
            module = module_of(caller)
            if self.owns(caller) or caller.f_code.co_filename == "<string>":
                if not is_import:  # It is run by hand, as through `runpy` or a spec.
                    self.sink.note(Node(nodes.SOURCE, path), caller)
                elif not is_statement:
                    self._note_use(_name_of(path), caller)
                return
            if caller.f_code is _IMPORT_MODULE or libraries.is_runner(module):
                return
            if not _is_standard(caller):
                self._note_use(_name_of(path), caller)
                return
            is_import |= caller.f_code.co_name == "_load_unlocked"
            is_statement &= "importlib" in module

    def _note_use(self, module: str, importer: FrameType) -> None:
        for node in libraries.uses_of_module(importer, module):
            self.sink.note(node, importer)
            if not self.owns(importer):
                self.sink.note_loaded_by_library(node, importer)

    def _watch_functions(
        self, code: CodeType, path: str, module: object, outer: CodeTag | None
    ) -> None:
        for inner in code.co_consts:
            if type(inner) is CodeType:
                tag = outer  # Lambdas and the like count as the function that holds them.
                if inner.co_flags & IS_FUNCTION:
                    if inner.co_name[0] != "<" and inner.co_name != "__annotate__":
                        tag = CodeTag(Node(nodes.FUNCTION, path, inner.co_qualname), outer)
                    if tag is not None:
                        self.calls.watch(inner, tag, module)
                self._watch_functions(inner, path, module, tag)

    def _on_import_by_name(self, frame: FrameType) -> None:
        """Whoever imports a module by a computed name may use any name in it."""
        name = frame.f_locals.get("name")
        if type(name) is not str:
            return
        for caller in callers(frame.f_back):
            is_ours = self.owns(caller)
            if not is_ours and libraries.is_runner(module_of(caller)):
                return
            if is_ours or not _is_standard(caller):
                if is_ours or not self._is_a_library(name):
                    self._note_use(name.rpartition(".")[2], caller)
                if is_ours and (package := package_of(_file_loaded_as(name))):
                    self.sink.note(Node(nodes.PACKAGE, *package), caller)
                return

    def _is_a_library(self, name: str) -> bool:
        is_package = self._is_of_a_library(_file_loaded_as(name))
        return is_package or name.partition(".")[0] in sys.stdlib_module_names

    def _is_of_a_library(self, file: str) -> bool:
        return is_installed(file) and not self.project.owns(file)

    def _note_words(self, code: CodeType, frame: FrameType | None) -> None:
        for name in code.co_names:
            self.sink.note(nodes.word(nodes.ANYWHERE, name), frame)
        for inner in code.co_consts:
            if type(inner) is CodeType:
                self._note_words(inner, frame)


def _name_of(path: str) -> str:
    """As `mentions.module_name`, which would bring `ast` into every child."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _file_loaded_as(name: str) -> str:
    """That of the module's top package. Empty if there is none, or none yet."""
    file = getattr(sys.modules.get(name.partition(".")[0]), "__dict__", {}).get("__file__")
    return file if type(file) is str else ""


def _is_standard(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in sys.stdlib_module_names


def _outside_the_standard_library(frame: FrameType | None) -> FrameType | None:
    """Our hook on imports stands between an importer and its module."""
    is_between = ("bulldogger.host.imports", "bulldogger.host.isolation")
    while frame is not None and (_is_standard(frame) or module_of(frame) in is_between):
        frame = frame.f_back
    return frame


def absolute(path: str) -> str:
    return real.normpath(path if real.isabs(path) else real.join(real.getcwd(), path))
