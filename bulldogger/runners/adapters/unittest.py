"""unittest. `runners/unittest/` does the work, for the runners that are built on it too."""

import re
from collections.abc import Sequence
from types import ModuleType

from bulldogger.host.patching import wrap
from bulldogger.model.runner import Runner
from bulldogger.runners.hub import Hub
from bulldogger.runners.unittest import options
from bulldogger.runners.unittest.driver import adapter_of


def install(unittest: ModuleType, hub: Hub) -> None:
    adapter = adapter_of(hub)
    adapter.adopt(unittest.TestResult)
    wrap(unittest.TestResult, "__init__", adapter.on_new_result)
    wrap(unittest.TextTestRunner, "run", adapter.on_runner_run)
    wrap(unittest.TestSuite, "run", adapter.on_suite_run)
    wrap(unittest.TestCase, "run", adapter.on_case_run)
    wrap(unittest.loader, "_make_failed_import_test", adapter.on_failed_import)
    wrap(unittest.case._AssertRaisesContext, "__exit__", adapter.on_assert_raises)
    if hub.settings.records_dependencies and not hub.nested:
        from bulldogger.runners.unittest import selection

        selection.install(unittest, hub)


def _runs_own_script(words: Sequence[str], script: bytes) -> bool:
    """`python test_shop.py Login.test_it`, which absltest takes too."""
    is_for_tests = "test" in words[0].lower() or len(words) == 2
    return is_for_tests and re.search(rb"\b(unittest|absltest)\b", script) is not None


RUNNER = Runner(
    name="unittest",
    hooks={"unittest": install},
    packages=("unittest",),
    commands=(("-m", "unittest"),),
    starts=_runs_own_script,
    config_files=("unittest.cfg",),
    config_sections=("unittest",),
    loaders=("unittest.loader", "unittest.main", "unittest.runner", "unittest.result"),
    options=options.UNITTEST,
)
