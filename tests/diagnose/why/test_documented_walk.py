"""The walk in docs/why.md works as written."""

import re
import shlex
import shutil
import sys

from sandbox import REPOSITORY

PAGE = (REPOSITORY / "docs/why.md").read_text(encoding="utf-8")


def without_run_name(text):
    return re.sub(r"run-[\d-]+", "run-…", text)


def test_from_the_red_run_to_the_fix(project):
    shutil.copytree(REPOSITORY / "docs/example", project.root, dirs_exist_ok=True)
    run = ("run", "--", sys.executable, "-m", "unittest")
    assert project.cli(*run).code == 1
    steps = re.findall(r"(?ms)^```console\n\$ bulldogger (.*?)\n(.*?)^```", PAGE)
    assert [command.split()[0] for command, _ in steps] == ["show", "why", "lines", "eval"]
    for command, printed in steps:
        assert without_run_name(project.cli(*shlex.split(command)).out) == without_run_name(printed)
    old, new = re.search(r"```diff\n-(.*)\n\+(.*)\n", PAGE).groups()
    project.write("shop.py", (project.root / "shop.py").read_text().replace(old, new))
    assert project.cli(*run).code == 0
