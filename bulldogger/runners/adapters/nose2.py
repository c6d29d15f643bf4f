"""nose2. It drives unittest's cases with a result of its own, in `mp` workers too."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Details, Parameters, Test
from bulldogger.runners.generated import generated_parameters
from bulldogger.runners.hub import Hub
from bulldogger.runners.rerun_parts import given_options, path_from
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.cases import (
    CaseName,
    Dialect,
    describe_case,
    details_of,
    function_at,
    import_root,
    target_named,
    unimportable,
)
from bulldogger.runners.unittest.driver import adapter_of


def _arguments(target: CaseName, folder: str) -> list[str]:
    options = given_options(sys.argv, "-c", "--config", "--plugin")
    if target.file and (top := import_root(target)) != folder:
        options += ["-s", path_from(folder, top)]
    return ["-m", "nose2", *options, target.dotted]


def _describe(case: Any, dialect: Dialect, folder: str) -> Test:
    case = getattr(case, "test_case", case)  # A subtest's.
    if type(case).__name__ == "ModuleImportFailure":
        module = case._testMethodName
        return Test(
            "nose2", module, lambda: details_of(unimportable(module, folder), None, dialect, folder)
        )
    if not hasattr(case, "_testMethodName"):
        return describe_case(case, dialect, folder)
    # Its own ids go on, after a line break, with the test's parameters.
    name = sys.modules["nose2.util"].test_name(case)

    def details() -> Details:
        target = target_named(name, folder)
        return details_of(target, function_at(target), dialect, folder)

    def parameters() -> Parameters:
        return generated_parameters(name, function_at(target_named(name, folder)), type(case))

    return Test("nose2", name, details, parameters)


def install(loader: ModuleType, hub: Hub) -> None:
    adapter = adapter_of(hub)
    on_run = adapter.speaks(Dialect("nose2", _arguments, _describe))
    # Every session makes a loader before it loads tests, also in a spawned worker.
    wrap(loader.PluggableTestLoader, "__init__", on_run)
    wrap(loader.PluggableTestLoader, "failedImport", adapter.on_failed_import)


RUNNER = Runner(
    name="nose2",
    hooks={"nose2.loader": install},
    packages=("nose2",),
    commands=(("-m", "nose2"),),
    config_files=("nose2.cfg",),
    config_sections=("nose2",),
    loaders=("nose2",),
    options=options.NOSE2,
)
