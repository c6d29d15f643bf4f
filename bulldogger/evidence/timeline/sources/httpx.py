"""httpx and httpx2. Their `event_hooks` belong to each client, and come before the body is read."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Request
from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.http import client_send
from bulldogger.values.classes import instance_dict
from bulldogger.values.copies import cut
from bulldogger.values.responses import body_of, stored_headers


def install(client: ModuleType, hooks: Hooks) -> None:
    def read(request: Any) -> Request:
        stored = instance_dict(request)
        url, body = client.URL.__str__(stored["url"]), body_of(stored.get("_content"))
        return Request(stored["method"], cut(url), stored_headers(stored), body)

    begin = client_send(hooks.timeline, read)
    hooks.around(client.Client, "send", begin)
    hooks.around(client.AsyncClient, "send", begin)
