"""Each real runner: the right locals, the printed path, a rerun that works, the same counts."""

import re

import pytest

from evidence_files import (
    assert_no_fault,
    assert_reproduces,
    by_name,
    documents,
    printed_paths,
    rerun,
    values,
    written_paths,
)

SUITE = """
import logging, {module}

class Orders({base}):
    def setUp(self):
        super().setUp()
        self.rows = ["live"]
        self.addCleanup(self.rows.clear)
    def test_fails(self):
        rows = self.rows
        self.assertEqual(rows, ["other"])
    def test_passes(self):
        pass
    def test_skips(self):
        self.skipTest("not today")

class Refunds({base}):
    def test_errors(self):
        divisor = 0
        logging.getLogger("shop").error("no rate"); print("dividing")
        1 / divisor

if __name__ == "__main__":
    {module}.main()
"""
UNITTEST = ("unittest", "unittest.TestCase")
TESTTOOLS = ("testtools", "testtools.TestCase")
DJANGO = ("django.test", "django.test.SimpleTestCase")
TRIAL = ("twisted.trial.unittest", "twisted.trial.unittest.TestCase")
TRIAL_SYNC = ("twisted.trial.unittest", "twisted.trial.unittest.SynchronousTestCase")
DJANGO_TEST = "-m django test --settings settings"

RUNS = {
    "nose2": ("nose2", UNITTEST, "-m nose2"),
    "nose2-mp": ("nose2", UNITTEST, "-m nose2 --plugin nose2.plugins.mp -N 2"),
    "pynose": ("pynose", UNITTEST, "-m nose"),
    "django": ("django", DJANGO, DJANGO_TEST),
    "django-parallel": ("django", DJANGO, f"{DJANGO_TEST} --parallel 2"),
    "django-manage": ("django", DJANGO, "manage.py test"),
    "absltest": (
        "absltest",
        ("absl.testing.absltest", "absl.testing.absltest.TestCase"),
        "test_shop.py",
    ),
    "trial": ("trial", TRIAL, "-m twisted.trial test_shop"),
    "trial-sync": ("trial", TRIAL_SYNC, "-m twisted.trial test_shop"),
    "trial-jobs": ("trial", TRIAL, "-m twisted.trial -j 2 test_shop"),
    "trial-under-unittest": ("unittest", TRIAL, "-m unittest"),
    "testtools": ("unittest", TESTTOOLS, "-m testtools.run discover"),
    "testtools-under-pytest": ("pytest", TESTTOOLS, "-m pytest"),
    "stestr": ("stestr", TESTTOOLS, "-m stestr run --concurrency 2"),
    "stestr-unittest": ("stestr", UNITTEST, "-m stestr run --concurrency 2"),
}
MANAGE = """
import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""


def counts(finished):
    pattern = r"Ran \d+ tests?|(?:FAILED|PASSED) \([a-z]+=.*\)|\d+ (?:failed|passed|skipped|error)"
    return finished.code, re.findall(pattern, finished.text)


def run_both_ways(project, *args):
    plain, finished = project.python(*args, ENABLE=0), project.python(*args)
    assert_no_fault(finished)
    assert counts(finished) == counts(plain) and plain.code != 0
    assert len(project.runs()) == 1
    assert printed_paths(finished) == written_paths(project), finished.text
    return documents(project)


@pytest.mark.parametrize("name", RUNS)
def test_runner(project, name):
    framework, (module, base), command = RUNS[name]
    project.write("test_shop.py", SUITE.format(module=module, base=base))
    project.write("settings.py", "SECRET_KEY = 'x'")
    project.write("manage.py", MANAGE)
    project.write(".stestr.conf", "[DEFAULT]\ntest_path=.\n")
    listed = run_both_ways(project, *command.split())
    found = by_name(listed)
    assert len(listed) == 2
    assert {each["test"]["framework"] for each in listed} == {framework}
    assert values(found["test_fails"]) == {"rows": "['live']"}
    assert found["test_fails"]["comparison"]["first_difference"]["where"] == "[0]"
    assert values(found["test_errors"]) == {"divisor": "0"}
    told = [each.get("message", each.get("text")) for each in found["test_errors"]["timeline"]]
    assert told[0] == "no rate" and "dividing" in told[-1]
    assert found["test_errors"]["test"]["position"] >= 1
    assert_reproduces(project, found["test_errors"])


FUNCTIONS = """
def check(n):
    assert n == 1
def test_function():
    total = 3
    assert total == 4
def test_generated():
    for n in (1, 2):
        yield check, n
class TestPlain:
    def test_method(self):
        size = 5
        assert not size
"""


@pytest.mark.parametrize("runner", ["nose2", "nose"])
def test_the_noses_own_kinds_of_test(project, runner):
    project.write("test_functions.py", FUNCTIONS)
    project.write("test_import.py", "limit = 3\nimport missing_module")
    found = {str(values(each)): each for each in run_both_ways(project, "-m", runner)}
    assert set(found) == {"{'total': '3'}", "{'n': '2'}", "{'size': '5'}", "{'limit': '3'}"}
    assert found["{'total': '3'}"]["comparison"]["left"] == {"value": "3"}
    for document in found.values():
        assert document["fingerprint"] in [each["fingerprint"] for each in rerun(project, document)]


def test_a_pynose_fixture_that_fails_before_any_test(project):
    project.write(
        "test_it.py", "def setup_module():\n port = 1\n raise OSError\ndef test_a(): pass"
    )
    (document,) = run_both_ways(project, "-m", "nose")
    assert (document["test"]["phase"], values(document)) == ("setup", {"port": "1"})
    assert_reproduces(project, document)


def test_trial_deferreds(project):
    project.write(
        "test_later.py",
        """
        from twisted.internet import defer, reactor, task
        from twisted.trial import unittest
        class T(unittest.TestCase):
            @defer.inlineCallbacks
            def test_inline(self):
                got = yield task.deferLater(reactor, 0, lambda: 1)
                self.assertEqual(got, 2)
            async def test_coroutine(self):
                got = await defer.succeed(1)
                self.assertEqual(got, 2)
            def test_callback(self):
                return defer.succeed(1).addCallback(lambda got: 1 / 0)
            def test_todo(self):
                self.fail()
            test_todo.todo = "later"
        """,
    )
    found = run_both_ways(project, "-m", "twisted.trial", "test_later")
    assert [values(each) for each in found] == [{"got": "1"}] * 3


def test_django_runs_no_query_for_us(project):
    project.write(
        "settings.py",
        """
        SECRET_KEY = "x"
        INSTALLED_APPS = ["django.contrib.contenttypes"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
        """,
    )
    project.write(
        "test_queries.py",
        """
        from django.contrib.contenttypes.models import ContentType
        from django.test import TestCase
        from django.utils.functional import SimpleLazyObject
        class T(TestCase):
            def test_lazy(self):
                row = ContentType.objects.first()
                with self.assertNumQueries(0):
                    rows = ContentType.objects.all()
                    lazy = SimpleLazyObject(ContentType.objects.first)
                    with self.subTest():
                        self.fail()
        """,
    )
    (document,) = run_both_ways(project, *DJANGO_TEST.split())
    assert "app_label='contenttypes'" in values(document)["row"]
    assert values(document)["rows"].startswith("QuerySet(")


def test_behave(project):
    project.write(
        "features/cart.feature",
        """
        Feature: Cart
          Scenario: Wrong total
            Given 2 items
            Then the total is 3
          Scenario: Error
            Given 0 items
            Then the average is known
          Scenario: Inside another step
            Given a checked cart
          Scenario: Undefined
            Given a miracle
          @broken
          Scenario: Hook
            Given 1 items
          Scenario: Fine
            Given 1 items
        """,
    )
    project.write(
        "features/steps/steps.py",
        """
        from behave import step
        @step("{count:d} items")
        def add(context, count):
            context.count = count
        @step("the total is {total:d}")
        def check(context, total):
            assert context.count == total
        @step("the average is known")
        def average(context):
            10 / context.count
        @step("a checked cart")
        def nested(context):
            context.execute_steps("Given 5 items\\nThen the total is 6")
        """,
    )
    project.write("features/environment.py", "def before_tag(context, tag):\n    raise OSError")
    found = by_name(run_both_ways(project, "-m", "behave"))
    assert set(found) == {"Wrong total", "Error", "Inside another step", "Undefined", "Hook"}
    assert values(found["Wrong total"]) == {"context": "Context(count=2)", "total": "3"}
    assert found["Wrong total"]["frames"][-1]["source"] == "Then the total is 3"
    assert values(found["Inside another step"])["total"] == "6"
    assert values(found["Hook"])["tag"] == "Tag('broken', line=12)"
    assert_reproduces(project, found["Error"])


@pytest.mark.parametrize(
    ("command", "seeds"),
    [
        (f"{DJANGO_TEST} --shuffle 12", {"shuffle": 12}),
        ("-m pytest -p randomly -p no:cacheprovider --randomly-seed=34", {"randomly": 34}),
    ],
)
def test_the_seed_that_ordered_the_tests(project, command, seeds):
    project.write("test_shop.py", SUITE.format(module=UNITTEST[0], base=UNITTEST[1]))
    project.write("settings.py", "SECRET_KEY = 'x'")
    project.python(*command.split(), env={"PYTHONHASHSEED": "random"})
    assert documents(project)[0]["environment"]["seeds"] == {"hash": None, **seeds}


def test_a_scenario_of_behave_has_its_timeline(project):
    project.write("features/shop.feature", "Feature: F\n  Scenario: S\n    Given it fails")
    project.write(
        "features/steps/shop.py",
        """
        import logging, behave
        @behave.given("it fails")
        def step(context): logging.error("no rate"); print("dividing"); 1 / 0
        """,
    )
    project.python("-m", "behave")
    assert [each["kind"] for each in documents(project)[0]["timeline"]] == ["log", "output"]
