"""Changes other than those since the baseline: since a git revision, or not made yet."""

import difflib
import os
import re
import subprocess

from bulldogger.base.errors import UserError
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Change, Node
from bulldogger.impact.outline.build import outline_of
from bulldogger.impact.select.diff import EMPTY, Edit, Reader, Survey
from bulldogger.impact.select.snapshot import CONFIG_FILES, World, runner_settings
from bulldogger.impact.store.database import Store
from bulldogger.source.files import Globs

_HOW = {"A": "added", "D": "removed"}
_LISTS_PACKAGES = re.compile(
    r"(.*/)?((uv|poetry|pdm|Pipfile|pixi)\.lock|pylock.*\.toml|(requirements|constraints).*\.txt)"
)


def add_changes_since(base: str, survey: Survey, store: Store, world: World) -> None:
    """Add what differs between that revision and the working tree."""
    revision = _commit_of(base, world)
    sources, inputs, reader = store.sources(), store.inputs(), Reader(world)
    for path, how in _changed_files(revision, world).items():
        name = path.rpartition("/")[2]
        survey.inputs += [Change(node, how) for node in _inputs_at(path, how, list(inputs))]
        if _LISTS_PACKAGES.fullmatch(path):
            survey.inputs.append(Change(Node(nodes.PACKAGES), "edited"))
        is_source = path in sources or (how == "removed" and path.endswith(".py"))
        if not (is_source or name in CONFIG_FILES):
            if how == "added" and path in world.python_files and path not in survey.added:
                survey.added.append(path)
            continue
        was = None if how == "added" else _git(world, "show", f"{revision}:./{path}")
        now = reader.content(path)
        if is_source:
            old = EMPTY if was is None else outline_of(path, was)
            new = EMPTY if how == "removed" else reader.outline(path, now)
            survey.edits.append(Edit(path, old, new, is_removed=how == "removed"))
        elif runner_settings(name, was) != runner_settings(name, now):
            survey.inputs.append(Change(Node(nodes.CONFIG, _folder_of(path)), "edited"))


def survey_of_planned_edit(place: str, store: Store, world: World) -> Survey:
    """`place` is PATH or PATH:FUNCTION. A class or a constant will do for the function."""
    file, name = place, ""
    if _path_of(place, world) is None and ":" in place:
        file, _, name = place.partition("::") if "::" in place else place.rpartition(":")
    path = _path_of(file, world)
    if path is None:
        raise UserError(
            "no_such_file", f"There is no file {file!r}.", "Give PATH or PATH:FUNCTION."
        )
    planned = [] if name else _inputs_at(path, "edited", list(store.inputs()))
    if path.endswith(".py") or name:
        planned += _parts_of(path, name.replace("::", "."), world)
    elif path.rpartition("/")[2] in CONFIG_FILES:
        planned.append(Node(nodes.CONFIG, _folder_of(path)))
    return Survey(inputs=[Change(node, "planned") for node in planned])


def _parts_of(path: str, name: str, world: World) -> list[Node]:
    reader = Reader(world)
    outline = reader.outline(path, reader.content(path)) or EMPTY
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


def _path_of(file: str, world: World) -> str | None:
    project = world.project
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


def _commit_of(base: str, world: World) -> str:
    found = _git(world, "rev-parse", "--verify", "-q", "--end-of-options", f"{base}^{{commit}}")
    if found is None:
        raise UserError(
            "unknown_revision",
            f"git knows no revision {base!r} here.",
            "Run it in a git checkout. In CI, fetch that revision first: a shallow clone lacks it.",
        )
    return found.decode().strip()


def _changed_files(revision: str, world: World) -> dict[str, str]:
    options = ("--name-status", "--no-renames", "--no-ext-diff", "--relative", "-z")
    listings = [
        _git(world, "diff", *options, revision, "--"),
        _git(world, "ls-files", "--others", "--exclude-standard", "-z"),
    ]
    if None in listings:
        raise UserError("git_failed", "git could not list the changes.", "Check `git status`.")
    diff, untracked = (os.fsdecode(each or b"").split("\0")[:-1] for each in listings)
    found = {path: _HOW.get(s, "edited") for s, path in zip(diff[::2], diff[1::2], strict=True)}
    found |= dict.fromkeys(untracked, "added")
    return {path: how for path, how in found.items() if path.isprintable()}


def _git(world: World, *arguments: str) -> bytes | None:
    # A repository's own configuration can name a program as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(
            command, cwd=world.project.root, capture_output=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
