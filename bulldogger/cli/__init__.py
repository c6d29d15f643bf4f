"""The `bulldogger` program: finds the command's module, and prints its reply.

A command's module has `add_<command>(parser)`, which declares its options, an example in
`parser.epilog`, and `parser.set_defaults(handle=...)`. The handler takes the parsed arguments
and returns a `Reply`; it may set `args.json` where JSON is implied. Only the module of the
command given is imported.
"""

import argparse
import importlib
import io
import os
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

from bulldogger.base.errors import UserError
from bulldogger.base.version import VERSION
from bulldogger.cli.reply import Reply, envelope, error_reply, print_text
from bulldogger.host import notices
from bulldogger.host.isolation import our_imports

INTERRUPTED = 130
_IMPLY_JSON = ("--json", "--agent", "--pre-edit")

# command -> (module, summary)
COMMANDS = {
    "run": ("run", "run a test command with evidence on"),
    "show": ("show", "show the last run grouped by cause, or one failure"),
    "why": ("why", "rerun a failed test, and show the calls that led to its failure"),
    "lines": ("why", "follow one of those calls line by line"),
    "eval": ("why", "run code inside one of those calls, and see how the test ends"),
    "select": ("select", "list the tests that the changes since the last run can affect"),
    "explain": ("select", "say why a test is or is not selected"),
    "graph": ("graph", "export what each test depends on, as JSON or DOT"),
    "metrics": ("metrics", "say how well selection is working"),
    "merge": ("merge", "join the stores and evidence of CI shards"),
    "probe": ("probe", "count the calls of some functions, with their arguments and results"),
    "compare": ("probe", "say what differs between two probe files"),
    "record": ("record", "write every call of the project's functions to a trace"),
    "export": ("record", "turn a trace into a SQLite database or a file for Perfetto"),
    "audit": ("audit", "find what blocks the event loop"),
    "report": ("report", "write failures, findings and selection figures to one HTML file"),
    "skill": ("skill", "print the path of the skill for coding agents"),
    "doctor": ("doctor", "check that the hook is live, and say why if not"),
}


class Parser(argparse.ArgumentParser):
    """Takes `--json` at any level, and raises usage errors so that they get the envelope."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(allow_abbrev=False, **options)
        self.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print one JSON envelope on stdout, and nothing else",
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(
            "usage", f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`."
        )


def main(argv: Sequence[str] | None = None) -> int:
    started = time.monotonic()
    words = list(sys.argv[1:] if argv is None else argv)
    ours = words[: words.index("--")] if "--" in words else words
    wants_json = any(word.partition("=")[0] in _IMPLY_JSON for word in ours)
    args = argparse.Namespace(json=wants_json, command=None, child=words[len(ours) + 1 :])
    try:
        with our_imports:  # Under `python -m`, the project's folder is first on the path.
            reply = _answer(ours, args)
    except UserError as error:
        reply = error_reply(error)
    except OSError as error:
        reply = error_reply(UserError("io_error", f"{error}.", "Check the path and the disk."))
    except KeyboardInterrupt:
        return INTERRUPTED
    seconds = time.monotonic() - started
    notices.log("command", command=args.command, kind=reply.kind, duration_ms=round(seconds * 1000))
    _print(reply, args.json, seconds)
    return reply.exit_code


def _answer(words: list[str], args: argparse.Namespace) -> Reply:
    parser = Parser(
        prog="bulldogger",
        description="Why a test failed, what must run again, and what blocks the event loop.",
        epilog="example:\n  bulldogger run -- python -m pytest\n  bulldogger show",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    given = next((word for word in words if not word.startswith("-")), None)
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == given:
            getattr(importlib.import_module(f"{__name__}.{module}"), f"add_{name}")(command)
    _, extra = parser.parse_known_args(words, args)
    if "takes_command" not in args:
        parser.parse_args([*words, "--", *args.child] if args.child else words, args)
    elif extra:
        parser.error(f"{extra[0]!r} is not an option, and a command to run goes after `--`")
    if args.version:
        return Reply("version", {"version": VERSION}, lambda style: f"bulldogger {VERSION}")
    if args.command is None:
        parser.error(f"name a command: {', '.join(COMMANDS)}")
    reply: Reply = args.handle(args)
    return reply


def _print(reply: Reply, as_json: bool, seconds: float) -> None:
    try:
        if as_json:
            sys.stdout.buffer.write(envelope(reply, seconds))
        else:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            print_text(reply)
        sys.stdout.flush()
    except BrokenPipeError:  # `bulldogger show | head`: keep Python from flushing again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
