"""Where a test is defined, and what it relies on merely by being there."""

import sys

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.impact.syntax import digest_of


def key_of(test_id: str, file: str) -> str:
    """A digest, since an id may spell out a secret. Two files can hold one id, as `__main__`."""
    return digest_of(f"{file} {test_id}".encode(errors="surrogatepass"))


def locate(test_id: str) -> tuple[str | None, str]:
    """The file, if a loaded module tells it, and the qualified name there."""
    if "::" in test_id:
        return None, test_id.partition("::")[2].partition("[")[0].replace("::", ".")
    module = test_id
    while module := module.rpartition(".")[0]:
        if module in sys.modules:
            return getattr(sys.modules[module], "__file__", None), test_id[len(module) + 1 :]
    return None, ""


def surroundings(file: str) -> tuple[list[Node], list[Node]]:
    """What a runner reads for the tests of a file: that which counts for them, and for all."""
    own = [Node(nodes.RUNNER_NAMES, file) if file.endswith(".py") else Node(nodes.FILE, file)]
    shared = []
    parts = file.split("/")
    for depth in range(len(parts)) if parts[0] else ():
        folder = "".join(part + "/" for part in parts[:depth])
        own += [Node(nodes.RUNNER_NAMES, folder + name) for name in ("conftest.py", "__init__.py")]
        shared.append(Node(nodes.CONFIG, folder.rstrip("/") or "."))
    return own, shared
