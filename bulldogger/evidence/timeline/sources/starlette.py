"""The exceptions of Starlette's and FastAPI's views. Their test client is httpx's."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.hooks import End, Hooks


def install_errors(errors: ModuleType, hooks: Hooks) -> None:
    """The outermost middleware answers 500, and raises the exception again for the server."""

    def end(result: Any, error: BaseException | None) -> None:
        if error is not None and issubclass(type(error), Exception):
            hooks.raises.failed(error)

    def begin(*args: Any, **kwargs: Any) -> End:
        return end

    hooks.around(errors.ServerErrorMiddleware, "__call__", begin)


def install_handlers(handlers: ModuleType, hooks: Hooks) -> None:
    def begin(known: Any, exc: BaseException) -> None:
        hooks.raises.handled(exc)

    hooks.around(handlers, "_lookup_exception_handler", begin)
