"""pytest. We register a plugin object on each new config, and the rest is ordinary hooks.

A `pytest11` entry point would not do: the `.pth` file has already imported this package, so
pytest would warn that it cannot rewrite it, which is fatal under `-W error`.
"""

import re
import sys
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.model.runner import Runner, by_id
from bulldogger.runners.hub import Hub
from bulldogger.runners.pytest.options import OPTIONS

PLUGIN_NAME = "bulldogger"
_OLDEST = {"pytest": (7, 0), "pluggy": (1, 2)}  # Our hooks use `wrapper=True`.


def unsupported(pytest: str, pluggy: str) -> str | None:
    """What is wrong with these versions, if anything."""
    for (name, oldest), version in zip(_OLDEST.items(), (pytest, pluggy), strict=True):
        numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if numbers and numbers < oldest:
            return f"{name} {version} is not supported: it takes {oldest[0]}.{oldest[1]} or later"
    return None


def _can_hook() -> bool:
    versions = (getattr(sys.modules.get(name), "__version__", "") for name in ("_pytest", "pluggy"))
    problem = unsupported(*versions)
    if problem:
        notices.warn_once("unsupported-runner", f"{problem}, so its tests leave no evidence")
    return problem is None


def install(config_module: ModuleType, hub: Hub) -> None:
    def register(config: Any) -> None:
        plugins = config.pluginmanager
        is_new = not (plugins.has_plugin(PLUGIN_NAME) or plugins.is_blocked(PLUGIN_NAME))
        if is_new and hub.available and hub.host is None and _can_hook():
            from bulldogger.runners.pytest.plugin import Plugin

            notices.keep_stderr()
            plugins.register(Plugin(hub, config), PLUGIN_NAME)
            if hub.settings.records_dependencies:
                from bulldogger.runners.pytest.selection import SelectionPlugin

                plugins.register(SelectionPlugin(hub, config), f"{PLUGIN_NAME}-selection")

    def on_get_config(wrapped: Any, _: None, args: Args, kwargs: Kwargs) -> Any:
        config = wrapped(*args, **kwargs)
        with notices.guard("hook pytest"):
            register(config)
        return config

    def on_configure(wrapped: Any, config: Any, args: Args, kwargs: Kwargs) -> Any:
        """`bulldogger.start()` in a conftest.py comes after `get_config`."""
        with notices.guard("hook pytest"):
            register(config)
            if hub.available and hub.host is None:
                # Also under `-p no:bulldogger`, so that the unittest adapter keeps out.
                hub.host = "pytest"
                config.add_cleanup(lambda: setattr(hub, "host", None))
        return wrapped(*args, **kwargs)

    wrap(config_module, "get_config", on_get_config)
    wrap(config_module.Config, "_do_configure", on_configure)


RUNNER = Runner(
    name="pytest",
    hooks={"_pytest.config": install},
    packages=(
        *("pytest", "_pytest", "pluggy", "iniconfig", "xdist", "execnet", "anyio.pytest_plugin"),
        *("pytest_asyncio", "pytest_timeout", "pytest_rerunfailures", "pytest_subtests"),
    ),
    commands=(("-m", "pytest"),),
    config_files=("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    config_sections=("pytest",),
    variables=("PYTEST_ADDOPTS", "PYTEST_PLUGINS"),
    loaders=("_pytest", "pluggy", "iniconfig", "xdist", "execnet"),
    options=OPTIONS,
    new_id=lambda path, module, name: "::".join(filter(None, [path, *name.split(".")])),
    # Its ids start from the folder of its configuration, which need not be our root.
    target=lambda test: "::".join([test.file, *by_id(test).split("::", 1)[1:]]),
)
