"""A nested value in a long trace."""

from typing import Any

import orjson

from bulldogger.values.render import Renderer


class Outliner:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer

    def entry(self, value: Any) -> str:
        return orjson.dumps(self._renderer.entry("", value)).decode()
