"""The ledger of attempts, and the judgement of flakiness that is drawn from it."""

import shutil

import pytest

from bulldogger.impact.store import database, ledger
from bulldogger.impact.store.database import StoredTest
from bulldogger.impact.store.ledger import LedgerRow, flakiness_of

OUTCOMES = {"p": "passed", "f": "failed", "s": "skipped", "i": "interrupted"}
# It reads a file through a shell, from outside the project, where recording cannot see.
UNSTEADY = "import os\ndef test_unsteady(): assert os.system('test -e ../broken')"


def history(letters, key="a"):
    """A letter for each attempt, and a space for each edit."""
    marked = [(state, each) for state, part in enumerate(letters.split()) for each in part]
    return [
        LedgerRow(run, key, 1, 0, OUTCOMES[each], 0.1, state)
        for run, (state, each) in enumerate(marked)
    ]


def attempts_of(output):
    with database.reading(str(output)) as store:
        names = {key: test.name for key, test in store.tests().items()}
        return [each._replace(key=names[each.key]) for each in ledger.attempts_in(store)]


@pytest.mark.parametrize(
    ("letters", "passes_owed"),
    [
        ("ppp", 0),
        ("fff", 0),
        ("p f p", 0),
        ("psp", 0),
        ("pip", 0),
        ("fp", 10),
        ("pf", 10),
        ("sf", 10),
        ("fip", 10),
        ("fppp", 8),
        ("fp ss p", 9),
        ("fppppf", 10),
        ("fp" + "p" * 10, 0),
    ],
)
def test_flakiness(letters, passes_owed):
    assert flakiness_of(history(letters)).passes_owed == passes_owed


def test_the_oldest_are_dropped_but_not_the_sign_of_flakiness(tmp_path):
    with database.writing(str(tmp_path)) as store:
        store.set_tests(StoredTest(key, key, "pytest", "", key, "passed") for key in "ab")
        ledger.add(store, history("p" * 30) + history("fp" + "s" * 20, "b") + history("p", "gone"))
        ledger.add(store, [])
        assert [test.flaky for test in store.tests().values()] == [0, 10]
    kept = attempts_of(tmp_path)
    assert [each.run for each in kept if each.key == "a"] == [25, 26, 27, 28, 29]
    assert len(kept) == 5 + 22


def test_each_attempt_has_its_worker_and_its_order(calc):
    calc.write("test_retry.py", "tries = []\ndef test_retry(): tries.append(1); assert tries[1:]")
    options = ("-p", "pytest_rerunfailures", "--reruns=1", "-p", "xdist", "-n2", "--dist=loadfile")
    assert calc.pytest(*options, IMPACT=1).code == 0
    by_worker = {}
    for each in attempts_of(calc.output):
        by_worker.setdefault(each.worker, []).append((each.position, each.key, each.outcome))
    assert sorted(by_worker.values()) == [
        [(0, "Calc.test_add", "passed"), (1, "Calc.test_sub", "passed")],
        [(0, "test_retry", "failed"), (0, "test_retry", "passed")],
    ]


def test_an_outcome_that_changes_with_no_edit_is_flaky(project, choose):
    project.write("test_a.py", UNSTEADY)
    broken = project.write("../broken", "")
    assert project.pytest(IMPACT=1).code == 1
    broken.unlink()
    assert project.pytest(SELECT=1).code == 0
    assert choose(project) == {"unsteady"}


def test_shards_that_disagree_show_a_flaky_test(project, choose):
    project.write("test_a.py", UNSTEADY)
    project.pytest(IMPACT=1, OUTPUT_DIR="../a")
    shutil.copytree(project.root.parent / "a", project.root.parent / "b")
    broken = project.write("../broken", "")
    assert project.pytest(IMPACT=1, OUTPUT_DIR="../a").code == 1
    broken.unlink()
    assert project.pytest(IMPACT=1, OUTPUT_DIR="../b").code == 0
    for _ in range(2):
        project.cli("merge", "../b", "../a")
    assert [each.outcome for each in attempts_of(project.output)] == ["passed", "failed", "passed"]
    assert choose(project) == {"unsteady"}
