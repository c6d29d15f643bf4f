"""`bulldogger doctor`"""

import argparse
import dataclasses
import os

from bulldogger.base.terminal import Style, plain
from bulldogger.cli.reply import USAGE_ERROR, Reply
from bulldogger.commands.doctor import examine
from bulldogger.project.layout import Project, find_root


def add_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", help="the interpreter that runs the tests, if not this one")
    parser.epilog = "example:\n  bulldogger doctor --python .tox/py313/bin/python"
    parser.set_defaults(handle=_doctor)


def _doctor(args: argparse.Namespace) -> Reply:
    checks = examine(Project(find_root(os.getcwd()), os.getcwd()), args.python)
    checks = [dataclasses.replace(check, detail=plain(check.detail)) for check in checks]
    problems = {check.name for check in checks if check.status == "problem"}

    def text(style: Style) -> str:
        paint = {"ok": style.green, "note": style.yellow, "problem": style.red}
        lines = []
        for check in checks:
            lines.append(
                f"{paint[check.status](check.status.ljust(7))} {check.name}: {check.detail}"
            )
            lines += [f"        {check.remedy}"] if check.remedy else []
        return "\n".join(lines)

    data = {"hook_live": "hook" not in problems, "healthy": not problems, "checks": checks}
    exit_code = USAGE_ERROR if "settings" in problems else 1 if problems else 0
    return Reply("doctor", data, text, exit_code=exit_code)
