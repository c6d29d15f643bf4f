"""Note what runs beneath code that runs once: a statement of a module, or a state writer.

    @functools.cache
    def table(): return load()

Only the first test to call `table` runs `load`, yet an edit to `load` affects them all. So `load`
is also charged to `table`, which is said to *serve* it to the others. The same goes for `TABLE =
load()` at the top of a module.

Both are found by walking up the stack. That is slow, so a thread does it only while it is
*watchful*: from the start of a module or a state writer until a walk finds neither.
"""

import weakref
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.outline import state_writers
from bulldogger.impact.record import journal
from bulldogger.impact.record.journal import ProcessJournal
from bulldogger.impact.record.loaded import LoadedSources
from bulldogger.impact.record.tags import IS_FUNCTION, CodeTag, ModuleTag
from bulldogger.monitor.first_calls import FirstCalls
from bulldogger.project.layout import Project

# Each start of a state writer re-arms all functions, to see those that the test has already run.
# After this many in one test we stop that, and stay watchful instead.
_STARTS_FOLLOWED = 4
# While a module is imported every call reports, so that each statement gets its own. After
# this many, a function counts for the whole of each module that is being imported.
_CALLS_PER_IMPORT = 5000
_SCOPES_FOLLOWED = 4
_STARTS_CHECKED = 2
_OWNERS_REMEMBERED = 32
_CALLS_TESTS = {"_pytest.python", "_pytest.runner", "unittest.suite"}  # No need to look higher.


class RunOnce:
    def __init__(
        self, project: Project, records: ProcessJournal, calls: FirstCalls[CodeTag]
    ) -> None:
        self._journal = records
        self._calls = calls
        self.watchful: set[int] = set()  # Threads.
        self._stays_watchful = False
        self.scope = 0
        self._starts: dict[int, int] = {}
        self._import_calls: dict[int, int] = {}
        self._served: dict[int, set[int]] = {}
        self.modules: dict[object, str] = {}  # The paths of the project's, by name.
        self._lifetimes: dict[CodeTag, _Lifetime] = {}
        self._scope_needs: list[int] = []  # Filled when the scope ends.
        self.after_import: Callable[[], None] = lambda: None  # At the first call that follows one.
        self._has_imported = False
        self.sources = LoadedSources(project, records)

    def new_scope(self, log: list[int]) -> None:
        self._scope_needs += log
        self._scope_needs = []
        self.scope += 1
        self._stays_watchful = False
        self._starts.clear()

    def serve(self, consumer: int, needs: Iterable[int]) -> None:
        served = self._served.setdefault(consumer, set())
        if fresh := set(needs) - served:
            served |= fresh
            self._journal.add(journal.SERVES, consumer, list(fresh))

    def on_module(self, tag: ModuleTag, path: str, module: str) -> None:
        self.modules[module] = path
        if module != "__main__":  # The main module's statements are the whole process.
            tag.node = Node(nodes.IMPORT, path)
            self._import_calls.clear()
            self._has_imported = True
            self.watchful.add(real.get_ident())
            self._calls.rearm()

    def on_call(self, tag: CodeTag, frame: FrameType, log: list[int]) -> tuple[bool, bool]:
        """Whether an import made the call, and whether the next call should report too."""
        if tag.number < 0:
            self._get_to_know(tag)
        is_import = again = False
        if real.get_ident() in self.watchful:
            calls = self._import_calls.get(tag.number, 0)
            again = calls < _CALLS_PER_IMPORT
            is_import = self.attribute(tag.number, frame.f_back, whole_modules=not again)
            again &= is_import
            if is_import:
                self._import_calls[tag.number] = calls + 1
            elif self._has_imported:
                self._has_imported = False
                self.after_import()
        if tag.writer is not None and frame.f_code.co_name[0] != "<":  # Not a lambda in it.
            again |= self._on_writer(tag, frame, log)
        return is_import, again

    def attribute(
        self, number: int, frame: FrameType | None, *, whole_modules: bool = False
    ) -> bool:
        """Charge a node to the state writers and the statement above it. True for a statement."""
        thread = real.get_ident()
        if thread not in self.watchful:
            return False
        in_writer = in_module = in_library_module = False
        class_body: FrameType | None = None  # The innermost of those just below this frame.
        while frame is not None:
            module = frame.f_globals.get("__name__")
            if module in self.modules:
                code = frame.f_code
                tag = self._calls.tag_of(code)
                if tag is not None and tag.writer is not None:
                    in_writer = True
                    self.serve(tag.number, (number,))
                elif isinstance(tag, ModuleTag) and tag.node.path:
                    in_module = True
                    line = "" if whole_modules else str((class_body or frame).f_lineno)
                    statement = Node(nodes.STATEMENT, tag.node.path, line)
                    self.serve(self._journal.number(statement), (number,))
                    if not whole_modules:
                        break
                is_class = not code.co_flags & IS_FUNCTION and code.co_name != "<module>"
                class_body = (class_body or frame) if is_class else None
            elif module in _CALLS_TESTS:
                break
            elif module == "importlib._bootstrap" and not in_module:
                in_library_module = True  # It serves all who import it, not this statement alone.
            frame = frame.f_back
        if not (in_writer or in_module or self._stays_watchful):
            self.watchful.discard(thread)
        return in_module and (whole_modules or not in_library_module)

    def _get_to_know(self, tag: CodeTag) -> None:
        tag.number = self._journal.number(tag.node)
        if tag.node.kind == nodes.FUNCTION:
            tag.writer = self.sources.writers(tag.node.path).get(tag.node.name)
        if tag.writer in (state_writers.INSTANCE, state_writers.CLOSURE):
            self._lifetimes[tag] = _Lifetime()
            self._journal.add(journal.SHORT_LIVED, tag.number, True)
        tag.is_plain = tag.writer is None

    def _on_writer(self, tag: CodeTag, frame: FrameType, log: list[int]) -> bool:
        starts = self._starts[tag.number] = self._starts.get(tag.number, 0) + 1
        lifetime = self._lifetimes.get(tag)
        if lifetime is not None:
            needs = lifetime.outlives(tag, frame, self._scope_needs, log)
            if needs is not None:
                self._lifetimes.pop(tag, None)
                self._journal.add(journal.SHORT_LIVED, tag.number, False)
                self.serve(tag.number, needs)
            elif not lifetime.is_followed:
                return starts < _STARTS_CHECKED
        self.watchful.add(real.get_ident())
        if starts > _STARTS_FOLLOWED:
            self._stays_watchful = True
            return False
        self._calls.rearm()
        return True


class _Lifetime:
    """Watches a state writer of an instance or a closure for a sign that its state outlives a test.

    Most never show one, so we follow what runs beneath it in its first few scopes only. For an
    instance first met later, all that its scope ran stands in.
    """

    def __init__(self) -> None:
        self._scopes = 0
        self._last_scope: list[int] | None = None
        # Each instance, the needs of the scope that it was met in, and whether we followed it.
        self._owners: list[tuple[weakref.ref[Any], list[int], bool]] = []

    @property
    def is_followed(self) -> bool:
        return self._scopes <= _SCOPES_FOLLOWED

    def outlives(
        self, tag: CodeTag, frame: FrameType, scope: list[int], log: list[int]
    ) -> list[int] | None:
        """None if there is no sign yet. Otherwise, what may have run beneath it unseen."""
        if scope is not self._last_scope:
            self._last_scope = scope
            self._scopes += 1
            alive = (each for each in self._owners[-_OWNERS_REMEMBERED:] if each[0]() is not None)
            self._owners = list(alive)
        if (
            tag.writer == state_writers.CLOSURE
        ):  # It is older than this scope unless its maker ran here.
            return None if tag.outer and tag.outer.number in log else []
        owner = frame.f_locals.get("self")
        for reference, met_in, was_followed in self._owners:
            if reference() is owner:
                return None if met_in is scope else [] if was_followed else met_in
        try:
            self._owners.append((weakref.ref(owner), scope, self.is_followed))
        except TypeError:  # We cannot know, so we suppose so.
            return []
        return None
