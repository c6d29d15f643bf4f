"""Deselection and wide fixtures under pytest. Registered only while dependencies are recorded."""

from collections.abc import Generator
from typing import Any

import pytest

from bulldogger.host import notices
from bulldogger.runners.hub import Hub
from bulldogger.runners.pytest.items import Invocation, describe_node

__tracebackhide__ = True

Wrapped = Generator[None, Any, Any]


class SelectionPlugin:
    def __init__(self, hub: Hub, config: Any) -> None:
        self._hub = hub
        self._skipped_any = False
        # The wide fixtures that have run: name -> the node ids under which one of it is visible.
        self._wide: dict[str, set[str]] = {}
        hub.arguments = [str(word) for word in config.invocation_params.args]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapped:
        """Last of all, so that `-k`, `-m` and plugins that split a suite see every test."""
        result = yield
        if self._hub.active:
            with notices.guard("select tests"):
                invocation = Invocation.of(config)
                wanted = [self._hub.should_run(describe_node(item, invocation)) for item in items]
                if not all(wanted):
                    pairs = list(zip(items, wanted, strict=True))
                    config.hook.pytest_deselected(items=[item for item, run in pairs if not run])
                    items[:] = [item for item, run in pairs if run]
                    self._skipped_any = True
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapped:
        hub = self._hub
        if fixturedef.scope == "function" or not hub.active:
            return (yield)
        self._wide.setdefault(fixturedef.argname, set()).add(fixturedef.baseid)
        key = f"{fixturedef.baseid}::{fixturedef.argname}"
        # Finalizers run last to first, so these two enclose the fixture's own.
        fixturedef.addfinalizer(lambda: hub.emit("fixture_finished", key))
        hub.emit("fixture_started", key)
        try:
            value = yield
        finally:
            if "request" in fixturedef.argnames:  # It may have asked for one that had already run.
                self._note_fixtures(getattr(request, "_pyfuncitem", None), request)
            hub.emit("fixture_finished", key)
            fixturedef.addfinalizer(lambda: hub.emit("fixture_started", key))
        code = getattr(fixturedef.func, "__code__", None)
        shared = value if code and hub.project.owns(code.co_filename) else None
        if shared is None and fixturedef.scope == "class":
            shared = request.cls
        if shared is not None:
            file = str(request.node.path) if fixturedef.scope in ("class", "module") else None
            hub.emit("fixture_made", key, shared, file)
            fixturedef.addfinalizer(lambda: hub.emit("fixture_spent", key, shared, file))
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """By now the request also names the fixtures that were asked for at run time."""
        if self._wide:
            self._note_fixtures(item, getattr(item, "_request", None) or item)

    def _note_fixtures(self, item: Any, request: Any) -> None:
        with notices.guard("note the fixtures of a test"):
            for name in self._wide.keys() & getattr(request, "fixturenames", ()):
                for base in self._wide[name]:
                    if item.nodeid.startswith(base) or base == ".":
                        self._hub.emit("fixture_used", f"{base}::{name}")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._skipped_any |= bool(getattr(node, "workeroutput", {}).get("bulldogger_skipped"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if self._skipped_any:
            getattr(session.config, "workeroutput", {})["bulldogger_skipped"] = True
            if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
