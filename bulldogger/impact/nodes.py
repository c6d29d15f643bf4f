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
WORD = "word"  # A use of a name that no source shows. See `word`.

# Inputs. Each has a state, which the store keeps.
FILE = "file"  # With `name` NAMED, one that code names in a string and no Python has read.
EXISTS = "exists"  # And as what: a file, a folder, a link to where, executable or not.
MODE = "mode"
LISTING = "listing"  # With `name` ENTRIES, their sizes and modes too; with METADATA, only that.
GLOB = "glob"
ENV = "env"  # `name` is the variable's, or EVERY_VARIABLE.
CONFIG = "config"
INTERPRETER = "interpreter"
PACKAGES = "packages"  # Which are installed, and their entry points.
PACKAGE = "package"  # `name` is its top module. `path` is empty for a folder on the usual path.
OPTIONS = "options"  # Of the runner that `name` names.
AT_A_PATH = (FILE, EXISTS, MODE, LISTING)
INPUTS = frozenset({*AT_A_PATH, GLOB, ENV, CONFIG, INTERPRETER, PACKAGES, PACKAGE, OPTIONS})
NAMED, ENTRIES, METADATA = "named", "entries", "metadata"

# What runs once and serves many tests. A function that fills a cache is such a node, too.
FIXTURE = "fixture"
LIBRARY = "library"  # A function of one, which may have kept what it loaded.
TEMPLATE = "template"  # What an engine keeps under that `name`.
PROCESS = "process"  # All that ran outside tests, fixtures and imports.

# Only in journals.
WROTE = "wrote"
MADE = "made"  # A folder.
CHILD = "child"  # `path` is the file of its nodes.

# How a recorded word uses its name. `outline/mentions.py` adds the ways that only source shows.
ANYWHERE = "?"  # An attribute of something unknown, a fixture's name, or a string.
AS_VALUE = "@"  # Something imported is handed on whole. If it is a module, all its names count.
CLASSES_OF = "^"  # A framework keeps the classes that the module defines.
MODEL = "%"  # The name is `module.Class`, and we hear of each instance of that class.
INSTANCE_OF = "+"
WANTED = "!"  # Something tried to import the module.

EVERY_VARIABLE = "*"
MAIN_BLOCK = "<main>"  # The function that stands for `if __name__ == "__main__":`.


class Node(NamedTuple):
    kind: str
    path: str = ""  # From the root, or absolute when outside it.
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {':'.join(filter(None, (self.path, self.name)))}".rstrip()


def word(mark: str, name: str) -> Node:
    return Node(WORD, "", f"{mark}:{name}")


WHOLE_PROCESS = Node(PROCESS)
ANY_FILE = Node(GLOB, "**")  # For a process that we could not see into.
DECLARED = Node(WORD, "", "<depends>")  # Marks a test whose rules say which files those are.
DOCTEST = Node(WORD, "", "<doctest>")  # Marks a test whose text is in no function.


class Change(NamedTuple):
    node: Node
    how: str  # edited, added, removed, unparsable, or a phrase such as "changed from 1 to 2"


class Reason(NamedTuple):
    node: Node
    why: str  # How it relies on the next step; in the last step, how it changed.


# From what a test relies on, to the change that reaches it.
Chain = tuple[Reason, ...]
Chains = tuple[Chain, ...]
