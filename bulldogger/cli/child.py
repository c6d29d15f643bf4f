"""The `-- CMD` that several commands take."""

import argparse
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bulldogger.base.errors import UserError
from bulldogger.commands.workspace import Workspace
from bulldogger.report.ci import GitHubListener, on_github

if TYPE_CHECKING:
    from bulldogger.execution.execute import Supervised


def takes_command(parser: argparse.ArgumentParser, usage: str) -> None:
    """Whatever follows `--` is then kept from the parser, and found in `args.child`."""
    parser.usage = f"%(prog)s {usage} -- CMD...".replace("  ", " ")
    parser.set_defaults(takes_command=True)


def run_child(
    args: argparse.Namespace, workspace: Workspace, switches: Mapping[str, str]
) -> "Supervised":
    from bulldogger.execution.execute import (
        run_supervised,  # Slow, and `audit static` does without.
    )

    if not args.child:
        raise UserError(
            "usage", "No command to run.", "Put it after `--`, as in `-- python -m pytest`."
        )
    done = run_supervised(workspace.project, args.child, switches, keep_stdout=args.json)
    if on_github(os.environ):
        GitHubListener(workspace.project.root, os.environ).run_finished(done.run)
    return done


def unobserved(workspace: Workspace) -> str:
    """Why no process of the command joined the run."""
    if workspace.settings.forbidden:
        return "BULLDOGGER_DISABLE is set, so nothing was recorded"
    return (
        "the command started no Python that bulldogger is installed for, so nothing was recorded. "
        "`bulldogger doctor` checks"
    )
