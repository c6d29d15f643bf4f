"""httpx and httpx2. Their `event_hooks` belong to each client, and come before the body is read."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Request
from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.http import client_send
from bulldogger.values.classes import field
from bulldogger.values.copies import cut
from bulldogger.values.responses import body_of, stored_headers


def install(client: ModuleType, hooks: Hooks) -> None:
    def read(request: Any) -> Request:
        url, body = client.URL.__str__(field(request, "url")), body_of(field(request, "_content"))
        return Request(field(request, "method"), cut(url), stored_headers(request), body)

    begin = client_send(hooks.timeline, read)
    hooks.around(client.Client, "send", begin)
    hooks.around(client.AsyncClient, "send", begin)
