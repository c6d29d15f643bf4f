"""Compare the store's baseline with the project as it is now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline.build import Outline, outline_of
from bulldogger.impact.outline.scan import digest_of
from bulldogger.impact.select.snapshot import ABSENT, World, stamp_of
from bulldogger.impact.store.database import Input, Source, Store
from bulldogger.source.parse import SourceError, read_source

EMPTY = Outline([], {}, [])


@dataclass(frozen=True)
class Edit:
    """Two versions of a Python file. An outline is None if that version does not parse."""

    path: str
    old: Outline | None
    new: Outline | None
    is_removed: bool = False


@dataclass
class Survey:
    edits: list[Edit] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # Python files that are new to the project.
    inputs: list[Change] = field(default_factory=list)
    # What the baseline must take over to be up to date:
    sources: dict[str, Source] = field(default_factory=dict)
    states: dict[Node, Input] = field(default_factory=dict)


class Reader:
    """Outlines the project's files, unless a worker has done so for the same content."""

    def __init__(self, world: World, known: Mapping[tuple[str, str], bytes] | None = None) -> None:
        self._world = world
        self._known = known or {}

    def content(self, path: str) -> bytes | None:
        try:
            return read_source(self._world.absolute(path))
        except SourceError:
            return None

    def version(self, path: str, *, late: bool) -> tuple[Source, bytes | None]:
        status = self._world.status(path)
        content = self.content(path)
        # A file that is too large to parse can still be told from its former self.
        digest = self._world.state(Node(nodes.FILE, path)) if content is None else None
        digest = digest or digest_of(content or b"")
        return Source(digest, stamp_of(status) if status else None, late), content

    def outline(self, path: str, content: bytes | None) -> Outline | None:
        if content is None:
            return None
        packed = self._known.get((path, digest_of(content))) if self._known else None
        return Outline.unpack(packed) if packed else outline_of(path, content)


def take_survey(store: Store, world: World, reader: Reader) -> Survey:
    survey = Survey()
    sources = store.sources()
    for path, old in sources.items():
        status = world.status(path)
        if status is None:
            survey.edits.append(Edit(path, store.outline(path), EMPTY, is_removed=True))
        elif old.stamp is None or old.stamp != stamp_of(status):
            new, content = reader.version(path, late=old.late)
            survey.sources[path] = new
            if new.digest != old.digest:
                survey.edits.append(Edit(path, store.outline(path), reader.outline(path, content)))
    survey.added = sorted(world.python_files.difference(store.meta("python_files", ()), sources))
    for node, was in store.inputs().items():
        present = input_state(world, node, was)
        if present is not None and present != was:
            survey.states[node] = present
            if present.state != was.state:
                survey.inputs.append(Change(node, how_changed(was.state, present.state)))
    return survey


def input_state(world: World, node: Node, was: Input | None = None) -> Input | None:
    status = world.status(node.path) if node.kind == nodes.FILE else None
    stamp = stamp_of(status) if status else None
    if was is not None and stamp is not None and stamp == was.stamp:
        return was
    state = world.state(node)
    return None if state is None else Input(state, stamp)


def how_changed(old: str, new: str) -> str:
    return "added" if old == ABSENT else "removed" if new == ABSENT else "edited"
