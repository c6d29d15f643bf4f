"""stestr. Its workers run unittest or testtools cases, and write their own evidence."""

from types import ModuleType

from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.hub import Hub
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.cases import CaseName, Dialect, import_root, unittest_arguments
from bulldogger.runners.unittest.driver import adapter_of


def _arguments(target: CaseName, folder: str) -> list[str]:
    if target.file and import_root(target) != folder:  # --no-discover imports from here only.
        return unittest_arguments(target, folder)
    return ["-m", "stestr", "run", "--no-discover", target.dotted]


def install_controller(command: ModuleType, hub: Hub) -> None:
    wrap(command, "run_command", adapter_of(hub).on_runner_run)


def install_worker(program: ModuleType, hub: Hub) -> None:
    wrap(program.TestProgram, "__init__", adapter_of(hub).speaks(Dialect("stestr", _arguments)))


RUNNER = Runner(
    name="stestr",
    hooks={
        "stestr.commands.run": install_controller,
        "stestr.subunit_runner.program": install_worker,
    },
    packages=("stestr",),
    commands=(("-m", "stestr", "run"),),
    config_files=(".stestr.conf",),
    config_sections=("stestr",),
    loaders=("stestr",),
    options=options.STESTR,
)
