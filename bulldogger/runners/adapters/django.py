"""Django's test runner. Its `--parallel` workers write their own evidence."""

import re
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.host.unpatched import real
from bulldogger.model.options import Purpose, read_arguments
from bulldogger.model.runner import Runner
from bulldogger.runners.hub import Hub
from bulldogger.runners.rerun_parts import path_from
from bulldogger.runners.unittest.cases import CaseName, Dialect, import_root
from bulldogger.runners.unittest.driver import adapter_of
from bulldogger.runners.unittest.options import DJANGO


def _arguments(target: CaseName, folder: str) -> list[str]:
    script = real.normpath(real.join(folder, sys.argv[0]))
    is_own_script = script.endswith(".py") and real.basename(script) != "__main__.py"
    start = [path_from(folder, script)] if is_own_script else ["-m", "django"]
    if is_own_script and "test" not in sys.argv[1:]:  # A runtests.py, which takes labels.
        return [*start, target.dotted]
    # An unknown option is kept only with its value attached, since we cannot tell a label from one.
    options = [
        "=".join(each.words)
        for each in read_arguments(sys.argv[1:], DJANGO)
        if each.name == "--keepdb"
        or (each.purpose is Purpose.MATTERS and (each.name in DJANGO or each.value))
    ]
    if not is_own_script and not any(option.startswith("--settings") for option in options):
        options += filter(None, [_settings_option()])
    importable = (folder, real.dirname(script))
    if target.file and (top := import_root(target)) not in importable and top.startswith(folder):
        options.append(f"--pythonpath={path_from(folder, top)}")
    return [*start, "test", *options, target.dotted]


def _settings_option() -> str | None:
    module = real.environ.get("DJANGO_SETTINGS_MODULE")
    return module and f"--settings={module}"


def install(runner: ModuleType, hub: Hub) -> None:
    adapter = adapter_of(hub)
    on_run = adapter.speaks(Dialect("django", _arguments))

    def on_run_tests(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
        is_outermost = adapter.in_charge
        failures = on_run(wrapped, instance, args, kwargs)
        if is_outermost and type(failures) is int:  # When all pass, nothing calls `sys.exit`.
            hub.exit_code = min(failures, 1)
        return failures

    def on_run_suite(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
        if type(seed := getattr(instance, "shuffle_seed", None)) is int and abs(seed) < 2**63:
            hub.seeds["shuffle"] = seed
        return wrapped(*args, **kwargs)

    wrap(runner.DiscoverRunner, "run_tests", on_run_tests)
    wrap(runner.DiscoverRunner, "run_suite", on_run_suite)
    wrap(runner.RemoteTestRunner, "run", on_run)  # In a spawned worker.
    wrap(runner.ParallelTestSuite, "run", adapter.while_replaying)
    if hub.settings.records_dependencies:
        from bulldogger.runners import django_databases

        django_databases.install(runner, hub)


def _runs_own_script(words: Sequence[str], script: bytes) -> bool:
    """`manage.py test`, or a runtests.py with one label. Never `manage.py flush`."""
    is_label = len(words) == 2 and ("." in words[1] or "test" in real.basename(words[0]))
    return re.search(rb"\bdjango\b", script) is not None and (is_label or "test" in words[1:2])


RUNNER = Runner(
    name="django",
    hooks={"django.test.runner": install},
    packages=("django.test.testcases", "django.test.utils"),
    loaders=("django.test.runner",),
    commands=(("-m", "django", "test"),),
    starts=_runs_own_script,
    options=DJANGO,
)
