"""A trace folded into a call tree of bounded size."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from bulldogger.model.trace import CallEvent, ReturnEvent
from bulldogger.trace.read.trace_file import TraceFile

_ALIKE_KEPT = 3  # Calls of one function beneath one call. The others are only counted.
_MOST_KEPT = 5000
_DEEPEST = 40


@dataclass(slots=True)
class Folded:
    calls: int = 0
    raised: int = 0


@dataclass(slots=True)
class TreeNode:
    """A call; or, without one, the top of a test in one thread or task."""

    title: str
    call: CallEvent | None = None
    end: ReturnEvent | None = None  # None if the trace does not show one.
    beneath: int = 0  # Calls at any depth that have no node, and belong to no lower one.
    children: list["TreeNode"] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)
    folded: dict[str, Folded] = field(default_factory=dict)

    def size(self) -> int:
        """How many calls there were beneath it."""
        return self.beneath + sum(1 + child.size() for child in self.children)

    def walk(self, level: int = 0) -> Iterator[tuple[int, "TreeNode"]]:
        yield level, self
        for child in self.children:
            yield from child.walk(level + 1)


@dataclass(frozen=True)
class CallTree:
    tops: list[TreeNode]
    calls: int
    raised: int


def fold(trace: TraceFile) -> CallTree:
    tops: dict[str, TreeNode] = {}
    # For each running call: its node or else the nearest above, its level, and where it is counted.
    running: dict[int, tuple[TreeNode, int | None, Folded | None]] = {}
    calls = raised = nodes = 0
    for event, _line in trace.events():
        if event["event"] == "call":
            calls += 1
            above = running.get(event["parent"] or 0)
            parent, level, _ = above or (_top(tops, event), 0, None)
            method = event["method"]
            if level is None:
                parent.beneath += 1
                running[event["seq"]] = (parent, None, None)
            elif parent.kept[method] < _ALIKE_KEPT and nodes < _MOST_KEPT and level < _DEEPEST:
                nodes += 1
                parent.kept[method] += 1
                parent.children.append(TreeNode(method, event))
                running[event["seq"]] = (parent.children[-1], level + 1, None)
            else:
                folded = parent.folded.setdefault(method, Folded())
                folded.calls += 1
                parent.beneath += 1
                running[event["seq"]] = (parent, None, folded)
        elif event["event"] == "return" and event["call"] in running:
            node, level, counted = running.pop(event["call"])
            raised += "raised" in event
            if level is not None:
                node.end = event
            elif counted is not None:
                counted.raised += "raised" in event
    return CallTree(list(tops.values()), calls, raised)


def _top(tops: dict[str, TreeNode], event: CallEvent) -> TreeNode:
    thread, task = event["thread"], event.get("task")
    parts = [
        event["test"],
        f"thread {thread}" if thread != 1 else "",
        f"task {task}" if task else "",
    ]
    title = ", ".join(filter(None, parts))
    if title not in tops and len(tops) >= _MOST_KEPT:
        title = "other tests, threads and tasks"
    if title not in tops:
        tops[title] = TreeNode(title)
    return tops[title]
