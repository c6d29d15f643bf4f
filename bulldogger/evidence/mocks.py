"""Whether a test has mocked something that rendering calls.

A snapshot is taken in tests that go on to pass, and those may count their mocks' calls.
"""

import builtins
import os
import re
import tokenize
from builtins import all, map  # noqa: UP029 - Bound now, since either may be the mock.
from operator import is_, itemgetter

_UNUSED = ("open", "print", "input", "exit", "quit", "help", "breakpoint")
_NAMES = {
    builtins: [n for n in vars(builtins) if n.islower() and n[0] != "_" and n not in _UNUSED],
    re: ["compile", "findall", "finditer", "fullmatch", "match", "search", "sub"],
    os: ["fsdecode", "fspath", "lstat", "readlink"],
    tokenize: ["detect_encoding", "tokenize"],
}


class Tools:
    """Takes them as they are now to be the real ones."""

    def __init__(self) -> None:
        getters = [(itemgetter(*names), vars(module)) for module, names in _NAMES.items()]
        self._watched = [(get, namespace, get(namespace)) for get, namespace in getters]

    def are_unmocked(self) -> bool:
        try:
            return all(all(map(is_, get(space), first)) for get, space, first in self._watched)
        except KeyError:  # One has been deleted.
            return False
