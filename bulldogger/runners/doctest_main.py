"""`python -m doctest` runs as `__main__`, so no import tells us when its classes exist.

They do by the time that it parses its arguments.
"""

import sys
from types import ModuleType
from typing import Any

from bulldogger.host import notices
from bulldogger.host.patching import Args, Kwargs, wrap
from bulldogger.runners.hub import Hub


def install(argparse: ModuleType, hub: Hub) -> None:
    main = sys.modules.get("__main__")
    if main is None or getattr(getattr(main, "__spec__", None), "name", None) != "doctest":
        return
    original = argparse.ArgumentParser.parse_args

    def on_parse(wrapped: Any, parser: Any, args: Args, kwargs: Kwargs) -> Any:
        argparse.ArgumentParser.parse_args = original
        with notices.guard("hook doctest"):
            from bulldogger.runners.adapters import doctest

            doctest.install(main, hub)
        return wrapped(*args, **kwargs)

    wrap(argparse.ArgumentParser, "parse_args", on_parse)
