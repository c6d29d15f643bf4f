"""Compare the store's baseline with the project as it is now."""

from dataclasses import dataclass, field

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline.build import Outline
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.select.packages import how_installed_changed, how_package_changed
from bulldogger.impact.select.present import ABSENT, Present, stamp_of
from bulldogger.impact.store.database import Database, Input, Source

EMPTY = Outline([], {}, [])


@dataclass(frozen=True)
class Edit:
    """Two versions of a Python file. An outline is None if that version does not compile."""

    path: str
    old: Outline | None
    new: Outline | None
    is_removed: bool = False


@dataclass
class Diff:
    """How two states of the project differ, file by file."""

    edits: list[Edit] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # Python files that are new to the project.
    inputs: list[Change] = field(default_factory=list)
    # What the baseline must take over to be up to date:
    sources: dict[str, Source] = field(default_factory=dict)
    states: dict[Node, Input] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.edits or self.added or self.inputs)


def source_of(present: Present, path: str, *, late: bool) -> tuple[Source, bytes | None]:
    """The store's row for the file as it is now, and the content that the row is about."""
    status = present.status(path)
    content = present.content(path)
    # A file that is too large to parse can still be told from its former self.
    digest = present.content_digest(path) if content is None else digest_of(content)
    return Source(digest, stamp_of(status) if status else None, late), content


def diff_from_baseline(store: Database, present: Present) -> Diff:
    diff = Diff()
    sources, is_older = store.sources(), store.is_older
    for path, old in sources.items():
        status = present.status(path)
        if status is None:
            diff.edits.append(Edit(path, store.outline(path), EMPTY, is_removed=True))
        elif is_older or old.stamp is None or old.stamp != stamp_of(status):
            new, content = source_of(present, path, late=old.late)
            diff.sources[path] = new
            if new.digest != old.digest:
                diff.edits.append(
                    Edit(path, store.outline(path), present.outline_from(path, content))
                )
    diff.added = sorted(present.python_files.difference(store.meta("python_files", ()), sources))
    for node, was in store.inputs().items():
        state = input_state(store, present, node, was)
        if state is not None and state != was:
            diff.states[node] = state
            if state.state != was.state and (node.kind == nodes.FILE or not is_older):
                diff.inputs.append(Change(node, how_changed(node, was.state, state.state)))
    if is_older:  # It lacks some of what the tests relied on.
        diff.inputs.append(Change(nodes.WHOLE_PROCESS, "was recorded by an older bulldogger"))
    return diff


def input_state(
    store: Database, present: Present, node: Node, was: Input | None = None
) -> Input | None:
    stamp = present.stamp(node)
    if was is not None and stamp is not None and stamp == was.stamp:
        return was
    state = present.state(node, store.runner_config)
    return None if state is None else Input(state, stamp)


def how_changed(node: Node, old: str, new: str) -> str:
    if ABSENT in (old, new):
        return "added" if old == ABSENT else "removed"
    if node.kind == nodes.PACKAGES:
        return how_installed_changed(old, new)
    return how_package_changed(old, new) if node.kind == nodes.PACKAGE else "edited"
