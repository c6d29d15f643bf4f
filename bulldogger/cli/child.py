"""The `-- CMD` that several commands take."""

import argparse
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bulldogger.cli.workspace import Workspace
from bulldogger.errors import UserError

if TYPE_CHECKING:
    from bulldogger.supervisor import Supervised


def takes_command(parser: argparse.ArgumentParser, usage: str) -> None:
    """Whatever follows `--` is then kept from the parser, and found in `args.child`."""
    parser.usage = f"%(prog)s {usage} -- CMD...".replace("  ", " ")
    parser.set_defaults(takes_command=True)


def run_child(
    args: argparse.Namespace, workspace: Workspace, switches: Mapping[str, str]
) -> "Supervised":
    from bulldogger.supervisor import run_supervised  # Slow, and `audit static` does without.

    if not args.child:
        raise UserError(
            "usage", "No command to run.", "Put it after `--`, as in `-- python -m pytest`."
        )
    return run_supervised(workspace.project, args.child, switches, keep_stdout=args.json)


def unobserved(workspace: Workspace) -> str:
    """Why no process of the command joined the run."""
    if workspace.settings.forbidden:
        return "BULLDOGGER_DISABLE is set, so nothing was recorded"
    return (
        "the command started no Python that bulldogger is installed for, so nothing was recorded. "
        "`bulldogger doctor` checks"
    )
