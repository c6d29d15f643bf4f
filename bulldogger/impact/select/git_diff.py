"""Changes other than those since the baseline: since a git revision, or not made yet."""

import difflib
import os
import re

from bulldogger.base.errors import UserError
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline.build import outline_of
from bulldogger.impact.record.invocation import is_under
from bulldogger.impact.select.diff import EMPTY, Diff, Edit
from bulldogger.impact.select.git_files import changed_since
from bulldogger.impact.select.present import Present
from bulldogger.impact.store.database import Database
from bulldogger.source.files import Globs

_LISTS_PACKAGES = re.compile(
    r"(.*/)?((uv|poetry|pdm|Pipfile|pixi)\.lock|pylock.*\.toml|(requirements|constraints).*\.txt)"
)


def add_changes_since(base: str, diff: Diff, store: Database, present: Present) -> None:
    """Add what differs between that revision and the working tree."""
    sources, inputs = store.sources(), store.inputs()
    for changed in changed_since(base, present.project.root):
        path, how = present.project.relative(changed.file), changed.how
        if not path.isprintable():
            continue
        folder, _, name = path.rpartition("/")
        affected = _inputs_at(path, list(inputs), is_other=changed.is_of_another_kind)
        diff.inputs += [Change(node, how) for node in affected]
        is_near = not os.path.isabs(path) or present.project.root.startswith(folder)
        if is_near and _LISTS_PACKAGES.fullmatch(path):
            diff.inputs.append(Change(Node(nodes.PACKAGES), "edited"))
        is_source = path in sources or (how == "removed" and path.endswith(".py"))
        if not (is_source or (is_near and store.runner_config.has_file(name))):
            if how == "added" and path in present.python_files and path not in diff.added:
                diff.added.append(path)
            continue
        was = changed.former_content()
        now = present.content(path)
        if is_source:
            old = EMPTY if was is None else outline_of(path, was)
            new = EMPTY if how == "removed" else present.outline_from(path, now)
            diff.edits.append(Edit(path, old, new, is_removed=how == "removed"))
        elif store.runner_config.settings(name, was) != store.runner_config.settings(name, now):
            diff.inputs.append(Change(Node(nodes.CONFIG, _folder_of(path)), "edited"))


def diff_of_planned_edit(place: str, store: Database, present: Present) -> Diff:
    """`place` is PATH or PATH:FUNCTION. A class or a constant will do for the function."""
    file, name = place, ""
    if _path_of(place, present) is None and ":" in place:
        file, _, name = place.partition("::") if "::" in place else place.rpartition(":")
    path = _path_of(file, present)
    if path is None:
        raise UserError(
            "no_such_file", f"There is no file {file!r}.", "Give PATH or PATH:FUNCTION."
        )
    planned = [] if name else _inputs_at(path, list(store.inputs()), is_other=False)
    if path.endswith(".py") or name:
        planned += _parts_of(path, name.replace("::", "."), present)
    elif store.runner_config.has_file(path.rpartition("/")[2]):
        planned.append(Node(nodes.CONFIG, _folder_of(path)))
    return Diff(inputs=[Change(node, "planned") for node in planned])


def _parts_of(path: str, name: str, present: Present) -> list[Node]:
    outline = present.outline(path) or EMPTY
    parts = [Node(nodes.FUNCTION, path, each) for each in outline.functions]
    parts += [
        Node(nodes.NAME, path, each) for each in sorted(outline.bound() - outline.functions.keys())
    ]
    whole = [Node(nodes.SOURCE, path), Node(nodes.FILE, path)]
    if not name:
        return [*parts, *whole, Node(nodes.RUNNER_NAMES, path)]
    found = [node for node in parts if node.name == name] or [
        node for node in parts if node.name.replace(".<locals>", "").endswith(f".{name}")
    ]
    if not found:
        nearest = difflib.get_close_matches(name, [node.name for node in parts], n=1)
        remedy = f"Did you mean {nearest[0]!r}?" if nearest else "Give the path alone."
        raise UserError("no_such_function", f"{path} defines no {name!r}.", remedy)
    return [*found, *whole]


def _path_of(file: str, present: Present) -> str | None:
    project = present.project
    places = (os.path.join(top, file.replace("\\", "/")) for top in (project.start, project.root))
    return next((project.relative(place) for place in places if os.path.isfile(place)), None)


def _inputs_at(path: str, inputs: list[Node], *, is_other: bool) -> list[Node]:
    """`is_other` if more than its content differs: whether it is there, or as what."""

    def is_affected(node: Node) -> bool:
        if node.kind == nodes.GLOB:
            return not os.path.isabs(path) and Globs([node.path]).match(path)
        if node.kind == nodes.LISTING:
            shows = node.name == nodes.ENTRIES or (is_other and (not node.name or "-info/" in path))
            return shows and is_under(path, node.path)
        if node.kind in (nodes.EXISTS, nodes.MODE):
            return is_other and f"{path}/".startswith(node.path + "/")
        return node.kind == nodes.FILE and node.path == path

    return list(filter(is_affected, inputs))


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "."
