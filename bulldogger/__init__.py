"""Evidence for failed tests. The names below load on demand, so importing this costs little."""

from bulldogger.host.imports import install_finder as _install_finder

_install_finder()  # First, since it is what loads the rest of the package in isolation.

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
    if name in __all__:
        import bulldogger.api as api

        return getattr(api, name)
    if name == "boot":
        import bulldogger.boot as boot

        return boot
    if name == "__version__":
        from bulldogger.base.version import VERSION

        return VERSION
    raise AttributeError(f"module 'bulldogger' has no attribute {name!r}")
