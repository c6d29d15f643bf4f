"""Changes other than those since the baseline: since a git revision, or not made yet."""

import difflib
import os
import re

from bulldogger.base.errors import UserError
from bulldogger.host.git import git, paths_in
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline.build import outline_of
from bulldogger.impact.select.diff import EMPTY, Diff, Edit
from bulldogger.impact.select.present import Present
from bulldogger.impact.store.database import Database
from bulldogger.source.files import Globs

_HOW = {"A": "added", "D": "removed"}
_LISTS_PACKAGES = re.compile(
    r"(.*/)?((uv|poetry|pdm|Pipfile|pixi)\.lock|pylock.*\.toml|(requirements|constraints).*\.txt)"
)


def add_changes_since(base: str, diff: Diff, store: Database, present: Present) -> None:
    """Add what differs between that revision and the working tree."""
    revision = _commit_of(base, present)
    sources, inputs = store.sources(), store.inputs()
    for path, how in _changed_files(revision, present).items():
        name = path.rpartition("/")[2]
        diff.inputs += [Change(node, how) for node in _inputs_at(path, how, list(inputs))]
        if _LISTS_PACKAGES.fullmatch(path):
            diff.inputs.append(Change(Node(nodes.PACKAGES), "edited"))
        is_source = path in sources or (how == "removed" and path.endswith(".py"))
        if not (is_source or store.runner_config.has_file(name)):
            if how == "added" and path in present.python_files and path not in diff.added:
                diff.added.append(path)
            continue
        was = None if how == "added" else git(present.project.root, "show", f"{revision}:./{path}")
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
    planned = [] if name else _inputs_at(path, "edited", list(store.inputs()))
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


def _inputs_at(path: str, how: str, inputs: list[Node]) -> list[Node]:
    def is_affected(node: Node) -> bool:
        if node.kind == nodes.GLOB:
            return Globs([node.path]).match(path)
        if node.kind == nodes.LISTING:
            return how != "edited" and (node.path == "." or path.startswith(node.path + "/"))
        if node.kind == nodes.EXISTS:
            return how != "edited" and f"{path}/".startswith(node.path + "/")
        return node.kind == nodes.FILE and node.path == path

    return list(filter(is_affected, inputs))


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def _commit_of(base: str, present: Present) -> str:
    found = git(
        present.project.root,
        "rev-parse",
        "--verify",
        "-q",
        "--end-of-options",
        f"{base}^{{commit}}",
    )
    if found is None:
        raise UserError(
            "unknown_revision",
            f"git knows no revision {base!r} here.",
            "Run it in a git checkout. In CI, fetch that revision first: a shallow clone lacks it.",
        )
    return found.decode().strip()


def _changed_files(revision: str, present: Present) -> dict[str, str]:
    options = ("--name-status", "--no-renames", "--no-ext-diff", "--relative", "-z")
    listings = [
        git(present.project.root, "diff", *options, revision, "--"),
        git(present.project.root, "ls-files", "--others", "--exclude-standard", "-z"),
    ]
    if None in listings:
        raise UserError("git_failed", "git could not list the changes.", "Check `git status`.")
    changed, untracked = map(paths_in, listings)
    found = {
        path: _HOW.get(s, "edited") for s, path in zip(changed[::2], changed[1::2], strict=True)
    }
    found |= dict.fromkeys(untracked, "added")
    return {path: how for path, how in found.items() if path.isprintable()}
