"""Where a test is defined, and what it relies on merely by being there."""

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node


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
