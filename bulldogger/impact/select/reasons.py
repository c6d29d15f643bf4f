"""Put nodes and chains into words."""

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Node

_NOUNS = {
    nodes.FUNCTION: "function {path}:{name}",
    nodes.NAME: "name {path}:{name}",
    nodes.STATEMENT: "statement {path}:{name}",
    nodes.IMPORT: "the import of {path}",
    nodes.EFFECTS: "the side effects of importing {path}",
    nodes.SOURCE: "the code in {path}",
    nodes.RUNNER_NAMES: "the names that the runner reads in {path}",
    nodes.WORD: "a run-time use of {word}",
    nodes.FILE: "file {path}",
    nodes.EXISTS: "the existence of {path}",
    nodes.MODE: "the mode of {path}",
    nodes.LISTING: "the listing of {path}",
    nodes.GLOB: "files matching {path}",
    nodes.ENV: "environment variable {name}",
    nodes.CONFIG: "the runner configuration in {path}",
    nodes.INTERPRETER: "the interpreter",
    nodes.PACKAGES: "the installed packages",
    nodes.PACKAGE: "package {name}",
    nodes.OPTIONS: "the options of {name}",
    nodes.FIXTURE: "fixture {name}",
    nodes.LIBRARY: "what {name} has loaded",
    nodes.TEMPLATE: "template {name}",
    nodes.PROCESS: "the test process",
    "module": "module {path}",
    "namespace": "the namespace of {path}",
    "wide": "anything in {path}",
    "shape": "class {path}:{name}",
    "annotations": "the annotations of {path}:{name}",
    "test": "test {name}",
}
_HOW = {"edited": "changed", "unparsable": "no longer compiles", "planned": "would change"}
_SURROUNDINGS = (nodes.CONFIG, nodes.INTERPRETER, nodes.PACKAGES, nodes.OPTIONS)


def noun(node: Node) -> str:
    if node == Node(nodes.ENV, "", nodes.EVERY_VARIABLE):
        return "the environment as a whole"
    if node == nodes.ANY_FILE:
        return "a file that another program may read"
    return _NOUNS[node.kind].format(path=node.path, name=node.name, word=node.name[2:])


def happened(node: Node, how: str) -> str:
    is_passive = how in ("added", "removed", "moved")
    return f"{noun(node)} {'was ' * is_passive}{_HOW.get(how, how)}"


def sentence(chain: Chain) -> str:
    """The two ends of a chain. `explain` gives the steps between them."""
    first, (origin, how) = chain[0].node, chain[-1]
    if first[1:] == origin[1:] or origin.kind in _SURROUNDINGS:
        return happened(origin, how)
    return f"{happened(origin, how)}, which reaches {noun(first)}"


def lines(chain: Chain) -> list[str]:
    return [f"{noun(node)} {why}" for node, why in chain[:-1]] + [happened(*chain[-1])]
