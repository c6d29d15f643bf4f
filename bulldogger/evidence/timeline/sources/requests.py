"""requests. Its `hooks` belong to each request, and tell of no error."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Request
from bulldogger.evidence.timeline.hooks import End, Hooks, caller
from bulldogger.evidence.timeline.http import client_send
from bulldogger.values.classes import instance_dict
from bulldogger.values.copies import LONGEST_TEXT, cut
from bulldogger.values.redact import as_text
from bulldogger.values.responses import body_of, stored_headers


def install(sessions: ModuleType, hooks: Hooks) -> None:
    send = client_send(hooks.timeline, _read)

    def begin(*args: Any, **kwargs: Any) -> End | None:
        """A redirect is sent from within the first call, whose response has it in its history."""
        is_redirect = caller().f_code.co_name == "resolve_redirects"
        return None if is_redirect else send(*args, **kwargs)

    hooks.around(sessions.Session, "send", begin)


def _read(request: Any) -> Request:
    stored = instance_dict(request)
    method, url = (as_text(stored.get(name), LONGEST_TEXT + 1) or "" for name in ("method", "url"))
    return Request(method, cut(url), stored_headers(stored), body_of(stored.get("body")))
