"""Django's test databases as a fixture, so that a migration counts for the tests that query."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host.imports import when_imported
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.runners.hub import Hub
from bulldogger.runners.unittest.selection import class_key

__tracebackhide__ = True

_KEY = "django databases"


def install(runner: ModuleType, hub: Hub) -> None:
    def as_fixture(key: str, wrapped: Any, args: Args, kwargs: Kwargs) -> Any:
        hub.emit("fixture_started", key)
        try:
            return wrapped(*args, **kwargs)
        finally:
            hub.emit("fixture_finished", key)

    def on_fixture(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
        return as_fixture(_KEY, wrapped, args, kwargs)

    def around_test(wrapped: Any, case: Any, args: Args, kwargs: Kwargs) -> Any:
        """Django loads and flushes data outside `TestCase.run`. That counts for the class."""
        key = class_key(case if isinstance(case, type) else type(case))
        return as_fixture(key, wrapped, args, kwargs)

    def on_cursor(wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
        hub.emit("fixture_used", _KEY)
        return wrapped(*args, **kwargs)

    wrap(runner.DiscoverRunner, "setup_databases", on_fixture)
    wrap(runner.DiscoverRunner, "teardown_databases", on_fixture)
    for name in ("_pre_setup", "_post_teardown"):
        wrap(sys.modules["django.test.testcases"].TransactionTestCase, name, around_test)
    when_imported(
        "django.db.backends.base.base",
        lambda base: wrap(base.BaseDatabaseWrapper, "_cursor", on_cursor),
    )
