"""One new file gives a runner evidence, selection and `why`."""

import shutil
import sys

import pytest

import bulldogger
from evidence_files import assert_no_fault, only, values
from sandbox import CASES

SHOP = "def total(price):\n    return price * 2\n\ndef greeting():\n    return 'hello'\n"
CHECKS = """
import shop
def check_total():
    paid = shop.total(3)
    assert paid == 6
def check_greeting():
    assert shop.greeting() == "hello"
"""


@pytest.fixture
def cli(project, tmp_path):
    """Runs a copy of bulldogger that has the adapter."""
    site = tmp_path / "site-packages"
    shutil.copytree(bulldogger.__path__[0], site / "bulldogger")
    shutil.copytree(CASES / "toy/toyrunner", site / "toyrunner")
    shutil.copy(CASES / "toy/adapter.py", site / "bulldogger/runners/adapters/toyrunner.py")
    return lambda *words: project.cli(*words, env={"PYTHONPATH": str(site)})


def test_evidence_selection_and_why(project, cli):
    project.write("shop.py", SHOP)
    project.write("check_shop.py", CHECKS)
    command = ("run", "--select", "--", sys.executable, "-m", "toyrunner")
    assert cli(*command).out.count("ran ") == 2

    project.write("shop.py", SHOP.replace("* 2", "* 3"))
    selected = cli(*command)
    assert_no_fault(selected)
    assert (selected.code, selected.out) == (1, "ran check_shop.py::check_total\n")

    document = only(project)
    assert [frame["label"] for frame in document["frames"]] == ["check_total"]
    assert values(document) == {"paid": "9"}

    answer = cli("why", "--json").data
    assert (answer["outcome"], answer["suspects"][0]["call"]) == ("reproduced", "shop.py:total#1")
