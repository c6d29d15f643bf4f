"""The edits that the best peer misses, under both main runners."""

import sys

import pytest

from edits import PEER_MISSES, RUNNERS, selected, write_shop


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_edit_selects_its_tests_and_no_others(project, runner):
    assert write_shop(project).python(*RUNNERS[runner], IMPACT=1).code == 0
    found = {}
    for name, edit in PEER_MISSES.items():
        undo = edit.apply(project)
        found[name] = selected(project, env=edit.env)
        undo()
    assert found == {name: set(edit.selects.split()) for name, edit in PEER_MISSES.items()}

    idle = project.python(*RUNNERS[runner], SELECT=1)
    assert idle.code == 0
    assert "bulldogger: skipped 31 of 31 tests as unaffected" in idle.err

    PEER_MISSES["lazy set-up"].apply(project)
    broken = project.cli("run", "--select", "--", sys.executable, *RUNNERS[runner])
    assert broken.code == 1
    assert "skipped 29 of 31" in broken.err
    assert selected(project) == {"lexer_2"}


def test_code_with_any_name_runs_while_recording(project):
    script = "import unittest; exec('(lambda: print(1))()', {'__name__': []})"
    assert project.python("-c", script, IMPACT=1).text == "1\n"
