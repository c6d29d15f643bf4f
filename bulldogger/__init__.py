"""Evidence for failed tests. The names below load on demand, so importing this costs nothing."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bulldogger.api import (
        UserError,
        probe,
        probe_compare,
        record,
        record_failure,
        start,
        stop,
        trace_to_sqlite,
    )

__all__ = [
    "UserError",
    "probe",
    "probe_compare",
    "record",
    "record_failure",
    "start",
    "stop",
    "trace_to_sqlite",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in __all__:
        return getattr(import_module("bulldogger.api"), name)
    if name == "boot":
        return import_module("bulldogger.boot")
    if name == "__version__":
        return import_module("bulldogger.version").VERSION
    raise AttributeError(f"module 'bulldogger' has no attribute {name!r}")
