"""Share out what a test process relies on among its tests, its fixtures, and the process.

They nest: a module's fixture is set up during the first test that needs it, and what it runs counts
for both. So all goes into one log, and a *scope* is the stretch of it from `open` to `close`. What
is logged while no scope is open, as by a pytest hook, counts for every test.
"""

import sys
from types import FrameType

from bulldogger.host import notices
from bulldogger.host.frames import callers, module_of
from bulldogger.host.unpatched import real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record import journal, libraries
from bulldogger.impact.record.children import Children
from bulldogger.impact.record.journal import ProcessJournal
from bulldogger.impact.record.run_once import RunOnce
from bulldogger.impact.record.tags import CodeTag, ModuleTag
from bulldogger.monitor.first_calls import FirstCalls
from bulldogger.project.layout import Project


class Scopes:
    """The tracer's sink. A test or fixture owns all that was logged while it was open."""

    def __init__(self, project: Project, calls: FirstCalls[CodeTag]) -> None:
        self.journal = ProcessJournal()
        self.run_once = RunOnce(project, self.journal, calls)
        self.children: Children | None = None
        self._calls = calls
        self._watchful = self.run_once.watchful
        self._log: list[int] = []
        self._noted: set[int] = set()  # Inputs report at each use, and are logged once.
        self._open = 0
        self._child_expected = False
        self._process = self.journal.number(nodes.WHOLE_PROCESS)

    def open(self) -> int:
        """A test or fixture begins. Hand the result to `close`."""
        self.settle()
        self._open += 1
        self._start_afresh()
        return len(self._log)

    def close(self, start: int) -> set[int]:
        self._note_other_threads()
        self._note_children()
        seen = set(self._log[start:])
        self._open -= 1
        self._start_afresh()
        if not self._open:
            self._log.clear()
        return seen

    def settle(self, *, with_children: bool = False) -> None:
        """What ran outside tests, fixtures and imports may matter to every test."""
        if not self._open:
            if with_children or self._child_expected:
                self._note_children()
            self.run_once.serve(self._process, self._log)
            self._log.clear()

    def note_plain_call(self, tag: CodeTag) -> bool:
        if tag.is_plain and not self._watchful:
            self._log.append(tag.number)
            return True
        return False

    def note_call(self, tag: CodeTag, frame: FrameType) -> bool:
        is_import, again = self.run_once.on_call(tag, frame, self._log)
        if self._open or not is_import:
            self._log.append(tag.number)
        return again

    def note_module(self, tag: ModuleTag, path: str, module: str) -> None:
        if self._open:
            self._log.append(self.journal.number(Node(nodes.IMPORT, path)))
            self.journal.add(journal.LATE, path)
        self.run_once.on_module(tag, path, module)

    def note(self, node: Node, frame: FrameType | None) -> None:
        number = self.journal.number(node)
        is_import = frame is not None and self.run_once.attribute(number, frame)
        if (self._open or not is_import) and number not in self._noted:
            self._noted.add(number)
            self._log.append(number)

    def note_for_process(self, node: Node) -> None:
        self.run_once.serve(self._process, [self.journal.number(node)])

    def note_loaded_by_library(self, node: Node, frame: FrameType) -> None:
        """A library may keep what it loads, as template engines do, and we cannot see its cache.

        So the node counts for each test that runs one of the functions that are now loading it.
        """
        package, number = module_of(frame).partition(".")[0], self.journal.number
        keepers = []
        for each in callers(frame):
            module = module_of(each)
            if module in self.run_once.modules or libraries.is_runner(module):
                break
            if module in libraries.KEEPS_NOTHING:
                return
            for asked in libraries.asked_for(each):
                if asked.kind == nodes.TEMPLATE and node.path.endswith(asked.name):
                    self.run_once.serve(number(asked), [number(node)])
                    return
            # Every cached property of the library goes through the one `__get__`.
            if module.partition(".")[0] == package and each.f_code.co_name != "__get__":
                keepers.append((module, each.f_code))
        for module, code in keepers:
            tag = CodeTag(Node(nodes.LIBRARY, "", f"{module}.{code.co_qualname}"))
            self.run_once.serve(number(tag.node), [number(node)])
            self._calls.watch(code, tag, module)

    def note_for(self, user: Node, node: Node) -> None:
        self.run_once.serve(self.journal.number(user), [self.journal.number(node)])

    def note_written(self, node: Node) -> None:
        self.journal.number(node)

    def expect_child(self) -> None:
        """A Python process is being started. It counts for the state writers above, too."""
        self._child_expected = True
        self.run_once.attribute(self.journal.number(self._next_children()), real.getframe())

    def fault(self, error: Exception) -> None:
        notices.pass_on_signal(error)
        self.journal.add(journal.FAULT)
        notices.report_fault("record dependencies", error)

    def _start_afresh(self) -> None:
        self.run_once.new_scope(self._log)
        self._noted.clear()
        self._calls.rearm()

    def _next_children(self) -> Node:
        """Stands for the children that the open scope will turn out to have."""
        return Node(nodes.CHILD, "", str(self.run_once.scope))

    def _note_children(self) -> None:
        found = self.children.alive_lately(keep=self._open > 1) if self.children else []
        if found or self._child_expected:
            numbers = [self.journal.number(node) for node in found or [nodes.ANY_FILE]]
            self._log += numbers
            if self._child_expected:
                self.run_once.serve(self.journal.number(self._next_children()), numbers)
        self._child_expected = False

    def _note_other_threads(self) -> None:
        """A thread that an earlier test began may serve this one from a loop that it is in."""
        for thread, top in sys._current_frames().items():
            if thread != real.get_ident():
                tags = (self._calls.tag_of(frame.f_code) for frame in callers(top))
                self._log += [tag.number for tag in tags if tag and tag.number >= 0]
