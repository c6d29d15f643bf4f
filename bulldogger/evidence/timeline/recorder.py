"""Switch the timeline's sources on, each once its library is imported, and follow the tests."""

import functools
import sys
from collections.abc import Callable, Mapping
from types import ModuleType

from bulldogger.evidence.capture import Capturer
from bulldogger.evidence.snapshots import Hearer
from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.raises import Raises
from bulldogger.evidence.timeline.ring import Timeline
from bulldogger.evidence.timeline.sources import (
    aiohttp,
    django,
    flask,
    httpx,
    logs,
    output,
    processes,
    psycopg,
    requests,
    sqlalchemy,
    sqlite,
    starlette,
    warnings,
)
from bulldogger.evidence.timeline.writer import TimelineWriter
from bulldogger.host.imports import when_imported
from bulldogger.monitor import shared
from bulldogger.project.layout import Project
from bulldogger.values.render import Renderer

Install = Callable[[ModuleType, Hooks], None]

_SOURCES: dict[str, Install] = {
    "logging": logs.install,
    "warnings": warnings.install,
    "subprocess": processes.install,
    "asyncio.base_subprocess": processes.install_asyncio,
    "multiprocessing.process": processes.install_multiprocessing,
    "_sqlite3": sqlite.install,
    "psycopg": psycopg.install,
    "sqlalchemy": sqlalchemy.install,
    "django.db.backends.utils": django.install_queries,
    "django.test.client": django.install_client,
    "django.core.handlers.exception": django.install_errors,
    "werkzeug.test": flask.install_client,
    "flask": flask.install_errors,
    "starlette.middleware.errors": starlette.install_errors,
    "starlette._exception_handler": starlette.install_handlers,
    "httpx._client": httpx.install,
    "httpx2._client": httpx.install,
    "requests.sessions": requests.install,
    "aiohttp.client": aiohttp.install_client,
    "aiohttp.web_protocol": aiohttp.install_errors,
}


class Recorder:
    def __init__(self, project: Project, renderer: Renderer, capturer: Capturer) -> None:
        self._project = project
        self._renderer = renderer
        self.timeline = Timeline(project, renderer.redactor.names)
        self.raises = Raises(self.timeline, capturer.swallowed)
        self.streams = output.Streams(self._hooks("output"), capturer.sieve.is_machinery)
        self.hearer = Hearer(
            self.timeline.owned, self._hooks("exceptions").safely(self.raises.raised)
        )
        for name, install in _SOURCES.items():
            when_imported(name, functools.partial(self._install, name, install))
        if not shared.AVAILABLE:
            self.timeline.gaps.add("swallowed exceptions, before Python 3.12")

    def start_test(self) -> None:
        self.clear()
        self.timeline.set_floor(sys._getframe())
        self.streams.attach()

    def clear(self) -> None:
        self.timeline.clear()
        self.raises.clear()
        self.streams.detach()

    def writer(self, captured: Mapping[str, str]) -> TimelineWriter:
        unheard = list(self.streams.unheard(captured))
        return TimelineWriter(self.timeline, unheard, self._project, self._renderer)

    def _hooks(self, source: str) -> Hooks:
        return Hooks(self.timeline, self.raises, source)

    def _install(self, name: str, install: Install, module: ModuleType) -> None:
        hooks = self._hooks(name.partition(".")[0].lstrip("_"))
        try:
            if type(module) is ModuleType:  # Not a test's mock of it.
                install(module, hooks)
        except Exception as fault:
            hooks.fault(fault)
