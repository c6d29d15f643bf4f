"""What tests rely on without running or reading it. A change to what all share runs everything."""

import os

from bulldogger.base.errors import UserError
from bulldogger.host import notices
from bulldogger.host.paths import is_installed
from bulldogger.host.unpatched import LAUNCH_ENVIRON, real
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.record.invocation import CommandLine
from bulldogger.impact.record.merged_run import MergedRun
from bulldogger.impact.select.rules import Rules, load_rules
from bulldogger.model.runner import Runner
from bulldogger.project.layout import Project
from bulldogger.runners.hub import Hub

# The interpreter or the C library reads these where we do not see it.
_ALWAYS_READ = (
    *("PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONDEVMODE", "PYTHONUTF8"),
    *("PYTHONIOENCODING", "TZ", "LANG", "LC_ALL"),
)


def add_implicit_needs(
    run: MergedRun, hub: Hub, runner: Runner, family: str, line: CommandLine
) -> None:
    """`family` names the runner, or unittest for all that are built on that."""
    variables = (*_ALWAYS_READ, *runner.variables)
    shared = [Node(nodes.INTERPRETER), Node(nodes.PACKAGES), Node(nodes.CONFIG, ".")]
    shared += [Node(nodes.OPTIONS, "", family)]
    shared += [Node(nodes.ENV, "", name) for name in variables]
    shared += [Node(nodes.FILE, path) for path in line.config_files()]
    shared += [Node(nodes.LISTING, folder) for folder in _searched_outside(hub.project)]
    by_file = {}
    for file in sorted({test.file for test in run.tests.values()}):
        by_file[file] = [*map(run.position, _read_for_tests_in(file))]
        shared += [Node(nodes.CONFIG, each.rstrip("/") or ".") for each in _folders_above(file)]
    run.serves[run.position(nodes.WHOLE_PROCESS)].update(map(run.position, shared))
    try:
        rules = load_rules(hub.project, hub.settings)
    except UserError as problem:  # Mending it changes the configuration, so all will run.
        notices.warn_once("bad-setting", str(problem))
        rules = Rules()
    for test in run.tests.values():
        owner = Node(nodes.NAME, test.file, test.name.partition(".")[0])
        own = [owner, Node(nodes.FUNCTION, test.file, test.name)]
        own += rules.needs_of(test.id, test.file)
        test.needs.extend([*by_file[test.file], *map(run.position, own)])


def _searched_outside(project: Project) -> list[str]:
    """An import that failed may succeed once one of these folders has another file."""
    given = LAUNCH_ENVIRON.get("PYTHONPATH", "").split(os.pathsep)
    folders = map(project.relative, filter(None, given))
    return [folder for folder in folders if real.isabs(folder) and not is_installed(folder)]


def _read_for_tests_in(file: str) -> list[Node]:
    """What a runner reads by itself, such as `pytestmark` or a package's `setUpModule`."""
    names = ("conftest.py", "__init__.py")
    above = [folder + name for folder in _folders_above(file) for name in names]
    own = Node(nodes.RUNNER_NAMES if file.endswith(".py") else nodes.FILE, file)
    return [own, *(Node(nodes.RUNNER_NAMES, path) for path in above)]


def _folders_above(file: str) -> list[str]:
    """`a/b.py` is under "" and "a/". A file outside the project is under none."""
    parts = file.split("/")
    depths = range(len(parts) if parts[0] else 0)
    return ["".join(part + "/" for part in parts[:depth]) for depth in depths]
