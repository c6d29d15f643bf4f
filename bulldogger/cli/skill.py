"""`bulldogger skill`"""

import argparse

from bulldogger.base.terminal import plain
from bulldogger.cli.reply import Reply
from bulldogger.host.paths import OUR_FOLDER


def add_skill(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'example:\n  bulldogger skill\n  cat "$(bulldogger skill)"'
    parser.set_defaults(handle=_skill)


def _skill(args: argparse.Namespace) -> Reply:
    path = plain(OUR_FOLDER + "SKILL.md")
    return Reply("info", {"path": path}, lambda style: path)
