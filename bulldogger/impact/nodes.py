"""The things that a test can depend on."""

from typing import NamedTuple

# Code. `name` is a qualified name.
FUNCTION = "function"  # It ran.
NAME = "name"  # What a module or class binds to it.
STATEMENT = "statement"  # One at the top of a module. `name` is its digest.
IMPORT = "import"  # That importing the file succeeds.
EFFECTS = "effects"  # What importing the file does to the rest of the process.
SOURCE = "source"  # Everything in a Python file but its layout and comments.
RUNNER_NAMES = "runner_names"  # What a runner looks for in the file, such as `pytestmark`.
WORD = "word"  # A name that code without a file mentions, or a module imported by name.

# Inputs. Each has a state, which the store keeps.
FILE = "file"
EXISTS = "exists"
LISTING = "listing"
GLOB = "glob"
ENV = "env"  # `name` is the variable's, or EVERY_VARIABLE.
CONFIG = "config"
INTERPRETER = "interpreter"
PACKAGES = "packages"
OPTIONS = "options"  # Of the runner that `name` names.
INPUTS = frozenset({FILE, EXISTS, LISTING, GLOB, ENV, CONFIG, INTERPRETER, PACKAGES, OPTIONS})

# What runs once and serves many tests. A function that fills a cache is such a node, too.
FIXTURE = "fixture"
LIBRARY = "library"  # A function of one, which may have kept a project file that it loaded.
PROCESS = "process"  # All that ran outside tests, fixtures and imports.

# Only in journals.
WROTE = "wrote"
CHILD = "child"  # `path` is the file of its nodes.

EVERY_VARIABLE = "*"
MAIN_BLOCK = "<main>"  # The function that stands for `if __name__ == "__main__":`.


class Node(NamedTuple):
    kind: str
    path: str = ""  # From the root, or absolute when outside it.
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {':'.join(filter(None, (self.path, self.name)))}".rstrip()


WHOLE_PROCESS = Node(PROCESS)
ANY_CODE = Node(GLOB, "**/*.py")  # For a Python child that we could not see into.
DOCTEST = Node(WORD, "", "<doctest>")  # Marks a test whose text is in no function.


class Change(NamedTuple):
    node: Node
    how: str  # edited, added, removed, unparsable


class Reason(NamedTuple):
    node: Node
    why: str  # How it relies on the next step; in the last step, how it changed.


# From what a test relies on, to the change that reaches it.
Chain = tuple[Reason, ...]
Chains = tuple[Chain, ...]
