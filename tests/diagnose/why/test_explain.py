"""`why` reruns one test, and finds where its wrong value came from."""

import json
import sys

import pytest

from bulldogger.diagnose.runs import find_failure
from bulldogger.diagnose.why.answers import load_why

LIBRARY = """
    import os, time

    seen = []

    def unit(name):
        return {"m": "meter"}[name]

    def phrase(amount, name):
        return f"{amount} {unit(name)} of rope"

    def sentence(amount):
        return phrase(amount, "m").capitalize()

    def find(key):
        return {"ann": 1}.get(key.upper())

    def bump(number):
        return number + 1

    def age(name):
        return bump(find(name))

    def down(n, padding):
        for _ in range(50):
            bump(n)
        return down(n - 1, padding) if n else 1 / n

    def get_password():
        return "hunter2-in-source"

    def greet(text):
        return len(text)

    def spin():
        while True:
            time.sleep(0.01)
"""
TESTS = """
    import os, unittest
    from library import *

    class Cases(unittest.TestCase):
        def test_a_pollutes(self): seen.append(1)
        def test_order(self): self.assertEqual(seen, [])
        def test_other_way(self): self.assertEqual(seen[0], 2)
        def test_word(self): self.assertEqual(sentence(3), "3 metre of rope")
        def test_none(self): self.assertEqual(age("ann"), 2)
        def test_deep(self): down(200, ["ünï" * 50] * 50)
        def test_secret(self): self.assertEqual(greet(get_password()), 0)
        def test_slow(self): self.assertFalse(seen or spin())
        def test_zz_dies(self): greet(get_password()); os._exit(3)
        def test_rows(self):
            for row in (1, 20, 300):
                with self.subTest(row=row):
                    self.assertLess(bump(row), 10)
"""


@pytest.fixture(scope="module")
def red(module_project):
    module_project.write("library.py", LIBRARY)
    module_project.write("test_it.py", TESTS)
    module_project.unittest("-k", "pollutes", IMPACT=1)
    module_project.cli("run", "--", sys.executable, "-m", "unittest")
    return module_project


def test_a_wrong_word_is_traced_to_its_function_and_the_last_run_stays(red):
    def state():
        return [(red.output / name).read_bytes() for name in ("last-run", "impact.sqlite")]

    before = state(), red.runs(), red.index()
    data = red.cli("why", "test_word", "--json").data
    assert data["reproduced"] and data["suspects"][0]["function"] == "unit"
    assert (data["origin"]["value"], data["origin"]["line"]) == ("meter", 6)
    calls = [(call["depth"], call["method"]) for call in data["calls"]]
    assert calls == [(1, "Cases.test_word"), (2, "sentence"), (3, "phrase"), (4, "unit")]
    unit = data["calls"][-1]
    assert unit["id"] == "library.py:unit#1" and unit["args"] == {"name": {"value": "'m'"}}
    assert (unit["return"], unit["return_line"]) == ({"value": "'meter'"}, 6)
    assert (state(), red.runs(), red.index()) == before
    assert load_why(find_failure("test_word", str(red.output))) == data
    assert "why-" in (red.runs()[0] / ".written").read_text()


def test_a_none_is_traced_back_from_the_crash(red):
    text = red.cli("why", "test_none").out
    assert "The wrong value, None, first appeared when find#1 returned it" in text
    assert "\nnext: bulldogger lines 'library.py:find#1'\n" in text


@pytest.mark.parametrize(
    ("test", "verdict"), [("test_order", "passes"), ("test_other_way", "fails in another way")]
)
def test_a_failure_that_needs_another_test_is_named_so(red, test, verdict):
    text = red.cli("why", test).out
    assert f"Not reproduced: run alone, the test {verdict}." in text
    assert "order of the tests, or is flaky" in text


def test_ten_thousand_calls_fold_into_six_kilobytes(red):
    text = red.cli("why", "test_deep").out
    assert len(text.encode()) < 6000
    assert "down#201(n=0" in text and "Cases.test_deep#1" in text


def test_the_calls_of_a_subtest_end_at_its_failure(red):
    rows = [each for each in red.index()["failures"] if "rows" in each["path"]]
    data = red.cli("why", rows[0]["path"], "--json").data
    assert data["calls"][-1]["return"] == {"value": "21"}


def test_no_command_shows_a_secret(red):
    texts = [
        red.cli("why", "test_secret", "--json").out,
        red.cli("lines", "greet#1").out,
        red.cli("eval", "greet#1", "--line", "32", "print(text); [text]").out,
        red.cli("why", "test_zz_dies", "--json").out,
    ]
    assert all("greet#1" in text and "hunter2" not in text for text in texts)
    assert json.loads(texts[-1])["data"]["reproduced"]


def test_a_rerun_that_never_ends_is_stopped_and_shows_where_it_was(red):
    data = red.cli("why", "test_slow", "--timeout", "2.5", "--json").data
    assert (data["outcome"], data["failing_call"]) == ("timed_out", "library.py:spin#1")


@pytest.mark.parametrize(
    "forged",
    [
        {"rerun_args": ["sh", "-c", "touch ran"]},
        {"rerun_args": [sys.executable, "-c", "open('ran', 'w')"]},
        {"rerun_args": [sys.executable, "-W", "-m", "pytest"]},
        {"rerun_args": [sys.executable, "-m", "deploy"]},
        {"rerun_args": [sys.executable, "deploy.py"]},
        {"rerun_args": [sys.executable, "manage.py", "flush"]},
        {"rerun_args": "touch ran"},
        {"rerun_env": {"PYTHONSTARTUP": "deploy.py"}},
        {"cwd": ".."},
    ],
)
def test_only_a_known_runner_is_started(red, forged):
    red.write("deploy.py", "open('ran', 'w')")
    red.write("manage.py", "open('ran', 'w'); import django")
    document = find_failure("test_word", str(red.output)).document
    red.write("forged.json", json.dumps(document | forged))
    done = red.cli("why", "forged.json", "--json")
    assert done.code == 2 and done.data["code"] in (
        "cannot_rerun",
        "other_environment",
        "damaged_evidence",
    )
    assert not (red.root / "ran").exists()


def test_under_pytest_with_workers_configured_and_no_recorded_dependencies(project):
    project.write("pytest.ini", "[pytest]\naddopts = -p xdist.plugin -n 1")
    project.write("src/library.py", LIBRARY)
    project.write(
        "test_it.py",
        """
        import pytest, library

        @pytest.mark.parametrize("amount", [3])
        def test_word(amount):
            assert library.sentence(amount) == "3 metre of rope"
        """,
    )
    project.python("-m", "pytest", env={"PYTHONPATH": "src"})
    assert project.cli("why", "--json").data["suspects"][0]["function"] == "unit"
    fix = "unit = lambda name: 'metre'"
    assert "The test passes." in project.cli("eval", "phrase#1", "--line", "9", fix).out
    assert "test_word" in (project.root / ".pytest_cache/v/cache/lastfailed").read_text()


def test_a_module_that_fails_to_import_is_rerun_too(project):
    project.write("library.py", LIBRARY + "    AGE = age('ann')\n")
    project.write("test_it.py", TESTS)
    project.unittest()
    data = project.cli("why", "--json").data
    assert data["reproduced"] and data["origin"]["call"] == "library.py:find#1"
    assert project.cli("lines", "find#1", "--json").data["return"] == {"value": "None"}


def test_without_a_failure_nothing_is_run(project):
    assert project.cli("why", "--json").envelope["envelope_kind"] == "empty"
    assert project.cli("lines", "f#1", "--json").data["code"] == "no_such_call"
