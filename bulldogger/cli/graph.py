"""`bulldogger graph`"""

import argparse

import orjson

from bulldogger.base.terminal import Style
from bulldogger.cli.reply import Reply
from bulldogger.commands import select
from bulldogger.commands.workspace import open_workspace
from bulldogger.report.selection import dot_lines


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", nargs="?", metavar="TEST", help="only the tests that this names")
    parser.add_argument("--format", type=str.lower, choices=("json", "dot"), default="json")
    parser.epilog = (
        "examples:\n  bulldogger graph > graph.json\n"
        "  bulldogger graph test_total --format dot | dot -Tsvg > graph.svg"
    )
    parser.set_defaults(handle=_graph)


def _graph(args: argparse.Namespace) -> Reply:
    graph = select.graph(open_workspace(), args.test)

    def text(style: Style) -> str:
        return "\n".join(dot_lines(graph)) if args.format == "dot" else orjson.dumps(graph).decode()

    wants_both = args.json and args.format == "dot"
    return Reply("ok", {"dot": text(Style(colour=False))} if wants_both else graph, text)
