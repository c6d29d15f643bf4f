"""Watch the project's code as it is loaded, and pass what runs on to a sink.

To hear of every call would be slow. So when a module of the project starts, each of its functions
gets a tag, reports its first call, and is then silent until the next test re-arms it.

Children of a test load this too, so it imports little.
"""

import importlib
import sys
from types import CodeType, FrameType
from typing import Protocol

from bulldogger.host.frames import callers, is_within, module_of
from bulldogger.host.paths import is_installed
from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record.tags import IS_FUNCTION, CodeTag, ModuleTag
from bulldogger.monitor.first_calls import FirstCalls
from bulldogger.project.layout import Project
from bulldogger.runners import registry

_CALLED = 2  # How many frames above `_on_call` the called function's is.
_SHARED_SLOT = "bulldogger.monitor.tracing"  # On 3.11, beside another tracer, it comes between.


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

    def note_written(self, path: str) -> None: ...

    def expect_child(self) -> None: ...

    def fault(self, error: Exception) -> None: ...


class Tracer:
    sink: Sink

    def __init__(self, project: Project) -> None:
        self.project = project
        self.calls: FirstCalls[CodeTag] = FirstCalls(self._on_call, self._on_loss)
        self._import_module = CodeTag(Node(nodes.WORD))

    def send_to(self, sink: Sink) -> None:
        self.sink = sink
        self.calls.watch(importlib.import_module.__code__, self._import_module, "importlib")
        self.calls.rearm()

    def owns(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return not is_installed(file) and self.project.owns(file)

    def on_exec(self, code: CodeType, caller: FrameType | None) -> None:
        file = code.co_filename
        if file.startswith("<doctest"):
            self.sink.note(nodes.DOCTEST, None)
            self._note_words(code, caller)
        elif file.startswith("<"):
            if caller is None or self.owns(caller):  # `python -c`, or the project's `eval`.
                self._note_words(code, caller)
        elif code.co_name == "<module>" and not is_installed(file):
            if file.endswith(".py"):
                self.calls.watch_module(code, ModuleTag(Node(nodes.IMPORT)))
            else:  # A script, or a compiled template.
                self.sink.note(Node(nodes.FILE, self.project.relative(file)), caller)
                self._note_words(code, caller)

    def _on_loss(self) -> None:
        """We hear of no more calls, so the recording must not pass for complete."""
        self.sink.note_for_process(nodes.ANY_CODE)

    def _on_call(self, tag: CodeTag) -> bool:
        try:
            if self.sink.note_plain_call(tag):
                return False
            frame = real.getframe(_CALLED)
            while frame.f_back and frame.f_globals.get("__name__") == _SHARED_SLOT:
                frame = frame.f_back
            if tag is self._import_module:
                self._on_import_by_name(frame)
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

    def _on_module(self, tag: ModuleTag, frame: FrameType) -> None:
        code, module = frame.f_code, module_of(frame)
        # pytest's cached bytecode keeps its old file name when the project is moved.
        file = frame.f_globals.get("__file__")
        if type(file) is not str or real.basename(file) != real.basename(code.co_filename):
            file = code.co_filename
        file = absolute(file)
        path = self.project.relative(file)
        if not self.project.owns(file):  # Such as a sibling package, installed as editable.
            self.sink.note_for_process(Node(nodes.FILE, path))
            return
        self._watch_functions(code, path, frame.f_globals.get("__name__"), None)
        self.sink.note_for_process(Node(nodes.EFFECTS, path))
        if module == "__main__":
            self.sink.note_for_process(Node(nodes.FUNCTION, path, nodes.MAIN_BLOCK))
        self._note_loader(path, frame)
        self.sink.note_module(tag, path, module)

    def _note_loader(self, path: str, frame: FrameType) -> None:
        """Whoever runs a file by hand, as through `runpy` or a spec, may use all that is in it."""
        for caller in callers(frame.f_back):
            if self.owns(caller):
                self.sink.note(Node(nodes.SOURCE, path), caller)
                return
            is_standard = module_of(caller).partition(".")[0] in sys.stdlib_module_names
            if caller.f_code.co_name == "_load_unlocked" or not is_standard:
                return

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
        for caller in callers(frame.f_back) if type(name) is str else ():
            module, is_ours = module_of(caller), self.owns(caller)
            packages = (each for runner in registry.loaded.values() for each in runner.packages)
            if not is_ours and is_within(module, ("bulldogger", *packages)):
                return  # A runner uses no more of a module than its tests, or a name it is given.
            if is_ours or module.partition(".")[0] not in sys.stdlib_module_names:
                if not is_ours and self._is_a_library(str(name)):
                    return
                node = Node(nodes.WORD, "", "@:" + str(name).rpartition(".")[2])
                self.sink.note(node, caller)
                if not is_ours:
                    self.sink.note_loaded_by_library(node, caller)
                return

    def _is_a_library(self, name: str) -> bool:
        top = name.partition(".")[0]
        file = getattr(sys.modules.get(top), "__dict__", {}).get("__file__")
        return top in sys.stdlib_module_names or (type(file) is str and is_installed(file))

    def _note_words(self, code: CodeType, frame: FrameType | None) -> None:
        for name in code.co_names:
            self.sink.note(Node(nodes.WORD, "", f"?:{name}"), frame)
        for inner in code.co_consts:
            if type(inner) is CodeType:
                self._note_words(inner, frame)


def absolute(path: str) -> str:
    return real.normpath(path if real.isabs(path) else real.join(real.getcwd(), path))
