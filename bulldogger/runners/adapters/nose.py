"""pynose, which wraps each test and reports through a proxy of its result."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.events import Test
from bulldogger.runners.generated import generated_parameters
from bulldogger.runners.hub import Hub
from bulldogger.runners.rerun_parts import path_from
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.cases import (
    CaseName,
    Dialect,
    describe_case,
    details_of,
    function_at,
)
from bulldogger.runners.unittest.driver import adapter_of


def _arguments(target: CaseName, folder: str) -> list[str]:
    module = path_from(folder, target.file) if target.file else target.module
    return ["-m", "nose", ":".join(filter(None, [module, ".".join(target.names)]))]


def _describe(case: Any, dialect: Dialect, folder: str) -> Test:
    test_id: str | None
    kind = f"{type(case).__module__}.{type(case).__name__}"
    if kind == "nose.case.Test":
        return _describe(case.test, dialect, folder)
    if kind == "nose.suite.ContextSuite" and case.context is not None:
        file, module, name = sys.modules["nose.util"].test_address(case.context)
        fixture = "setUp" if case.error_context == "setup" else "tearDown"
        owner = ".".join(filter(None, [module, name]))
        test_id = f"{fixture}{'Class' if name else 'Module'} ({owner})"
    elif kind.startswith("nose.") and hasattr(case, "address"):
        file, module, name = case.address() or (None, None, None)
        test_id = (module or file) if kind == "nose.failure.Failure" else case.id()
    else:
        return describe_case(case, dialect, folder)

    target = CaseName(module or "", tuple(name.split(".")) if name else (), file)
    return Test(
        "pynose",
        test_id,
        lambda: details_of(target, function_at(target), dialect, folder),
        lambda: generated_parameters(test_id or "", function_at(target) if name else None),
    )


def install(core: ModuleType, hub: Hub) -> None:
    adapter = adapter_of(hub)
    wrap(core.TestProgram, "runTests", adapter.speaks(Dialect("pynose", _arguments, _describe)))


RUNNER = Runner(
    name="pynose",
    hooks={"nose.core": install},
    packages=("nose",),
    commands=(("-m", "nose"),),
    config_files=(".noserc", "nose.cfg"),
    config_sections=("nose",),
    target=lambda test: f"{test.file}:{test.name.partition('(')[0]}",
    loaders=("nose",),
    options=options.PYNOSE,
)
