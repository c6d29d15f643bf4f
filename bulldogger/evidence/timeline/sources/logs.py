"""Log records. A handler of ours would switch off `basicConfig` and the handler of last resort."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Log
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.host.unpatched import real
from bulldogger.values.classes import instance_dict
from bulldogger.values.copies import copy_of
from bulldogger.values.redact import as_text

_WARNING = 30
_TOLD_AS_REQUESTS = ("httpx", "httpx2", "aiohttp.access")


def install(logging: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def begin(logger: Any, record: Any) -> End:
        thread = real.get_ident()
        timeline.logging_threads.add(thread)

        def end(result: Any, error: BaseException | None) -> None:
            timeline.logging_threads.discard(thread)
            note(record.__dict__ if type(record) is logging.LogRecord else instance_dict(record))

        return end

    def note(record: dict[str, Any]) -> None:
        name, level, info = record.get("name"), record.get("levelno"), record.get("exc_info")
        has_failed = type(level) is int and level >= _WARNING
        if name in _TOLD_AS_REQUESTS and not has_failed:
            return
        error: Any = info[1] if type(info) is tuple else sys.exception() if has_failed else None
        if issubclass(type(error), BaseException):
            hooks.raises.failed(error)
        # A handler may have made the message. If none has, making it could run the project's code.
        message, arguments = record.get("message"), None
        if type(message) is not str:
            message, arguments = record.get("msg"), record.get("args")
            arguments = copy_of(arguments) if type(arguments) is not tuple or arguments else None
        message, place = copy_of(message), timeline.here()
        key = (place, level, message) if type(message) is str and arguments is None else None
        if not timeline.repeated(key):
            log = Log(
                as_text(record.get("levelname"), 50) or "",
                as_text(name, 200) or "",
                message,
                arguments,
            )
            timeline.add(log, place, key, has_failed=has_failed)

    hooks.around(logging.Logger, "callHandlers", begin)
