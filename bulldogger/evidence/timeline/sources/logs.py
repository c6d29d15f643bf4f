"""Log records. A handler of ours would switch off `basicConfig` and the handler of last resort."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Log
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.values.classes import instance_dict
from bulldogger.values.copies import copy_of
from bulldogger.values.redact import as_text

_WARNING = 30
_PLAIN = frozenset((str, int, float, bool, type(None)))
_TOLD_AS_REQUESTS = ("httpx", "httpx2", "aiohttp.access")


def install(logging: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def begin(logger: Any, record: Any) -> End:
        def end(result: Any, error: BaseException | None) -> None:
            if result is not False and result is not None:
                kept = record if result is True else result  # A filter may give another.
                note(kept.__dict__ if type(kept) is logging.LogRecord else instance_dict(kept))

        return end

    def note(record: dict[str, Any]) -> None:
        name, level, info = record.get("name"), record.get("levelno"), record.get("exc_info")
        has_failed = type(level) is int and level >= _WARNING
        if name in _TOLD_AS_REQUESTS and not has_failed:
            return
        error: Any = info[1] if type(info) is tuple else sys.exception() if has_failed else None
        if issubclass(type(error), BaseException):
            hooks.raises.failed(error)
        # To make the message could run the project's code, so its parts are kept.
        message, given, place = copy_of(record.get("msg")), record.get("args"), timeline.here()
        is_plain = type(given) is tuple and _PLAIN.issuperset(map(type, given))
        arguments = copy_of(given) if type(given) is not tuple or given else None
        key = (place, level, message, arguments) if is_plain and type(message) is str else None
        if not timeline.repeated(key):
            log = Log(
                as_text(record.get("levelname"), 50) or "",
                as_text(name, 200) or "",
                message,
                arguments,
            )
            timeline.add(log, place, key, has_failed=has_failed)

    # Not around the handlers, some of which count the frames above them to find who logged.
    if "filter" not in vars(logging.Logger):
        logging.Logger.filter = vars(logging.Filterer)["filter"]
    hooks.around(logging.Logger, "filter", begin)
