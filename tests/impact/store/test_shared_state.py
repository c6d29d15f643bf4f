"""Tests that affect each other through what they leave in the process."""

import sys

import pytest

from edits import RUNNERS

CONF = "SETTINGS = {'unit': 'EUR'}\nclass Shop:\n open = True\n def go(_): return 1\n"
CONF += "def use(unit): SETTINGS['unit'] = unit"
TESTS = """
    import logging, os, unittest, conf
    from unittest import mock
    class T(unittest.TestCase):
        @classmethod
        def setUpClass(cls): cls.rows = []
        def test_a(self): {}
        def test_b(self): assert {}
    class U(unittest.TestCase):
        def test_other(self): pass
"""
LEAKS = {
    "global": ("conf.use('USD')", "conf.SETTINGS['unit'] == 'EUR'"),
    "class attribute": ("type(conf.Shop()).open = False", "conf.Shop.open"),
    "variable": ("os.environ.update(PUBLIC='1')", "not os.getenv('PUBLIC')"),
    "class fixture": ("self.rows.append(1)", "not self.rows"),
    "patch": ("conf.Shop.go = lambda _: 0", "conf.Shop().go()"),
    "patch by name": ("mock.patch('conf.Shop.go', lambda _: 0).start()", "conf.Shop().go()"),
    "logging": ("logging.disable()", "logging.getLogger().isEnabledFor(50)"),
    "huge number": ("conf.use(10**5000)", "conf.SETTINGS['unit'] == 'EUR'"),
    "late module": ("import late; late.use('USD')", "__import__('late').SETTINGS['unit'] < 'U'"),
    "file": ("open('flag', 'w').close()", "not os.path.exists('flag')"),
}


def write(project, first, second):
    project.write("conf.py", CONF)
    project.write("late.py", CONF)
    project.write("test_it.py", TESTS.format(first, second))


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("leak", LEAKS)
def test_the_readers_of_what_a_test_now_leaves_run_too(project, runner, leak):
    write(project, "pass", LEAKS[leak][1])
    assert project.python(*RUNNERS[runner], SELECT=1).code == 0
    write(project, *LEAKS[leak])
    done = project.python(*RUNNERS[runner], SELECT=1)
    assert done.code == 1 and "internal-error" not in done.err, done.text


def test_a_wide_fixture_of_pytest(project):
    source = """
        import pytest
        @pytest.fixture(scope="session")
        def db(): return {"rows": []}
        def test_a(db): pass
        def test_b(db): assert not db["rows"]
    """
    project.write("test_it.py", source)
    project.pytest(SELECT=1)
    project.write("test_it.py", source.replace("(db): pass", "(db): len(db)"))
    assert project.pytest(SELECT=1).err.count("skipped") == 1
    project.write("test_it.py", source.replace("(db): pass", "(db): db['rows'].append(1)"))
    done = project.cli("run", "--select", "--", sys.executable, *RUNNERS["pytest"])
    assert done.code == 1 and "::db was left changed by a test" in done.err
    assert project.cli("show", "--json").data["exit_code"] == 1


FIXTURE = """
    import os, sqlite3, pytest, conf
    @pytest.fixture(scope="session")
    def shared(tmp_path_factory): return {}
    def test_a(shared): {}
    def test_b(shared): assert {}
    def test_c(shared): {}
    def test_other(): pass
"""
APPEND, SET = "shared.append(1)", "os.environ['MODE'] = 'x'"
# The fixture, the first test before and after the edit, and the other two.
SUBTLER = {
    "a later test did so before": ("[]", "pass", APPEND, "not shared", APPEND),
    "the same in a global": ("0", "pass", *LEAKS["global"], LEAKS["global"][0]),
    "clean-up removed": ("0", SET + "; del os.environ['MODE']", SET, "not os.getenv('MODE')", SET),
    "no longer left": ("[]", APPEND, "pass", "shared", "pass"),
    "connection": (
        *("sqlite3.connect(':memory:')", "pass", "shared.execute('create table t (x)')"),
        *("not shared.execute('select * from sqlite_master').fetchall()", "pass"),
    ),
    "folder": (
        *("tmp_path_factory.mktemp('a')", "pass", "(shared / 'a').touch()"),
        *("not os.listdir(shared)", "pass"),
    ),
}


@pytest.mark.parametrize("name", SUBTLER)
def test_an_edited_test_runs_with_those_that_it_may_affect(project, name):
    value, before, after, *others = SUBTLER[name]
    project.write("conf.py", CONF)
    project.write("test_it.py", FIXTURE.format(value, before, *others))
    assert project.pytest(SELECT=1).code == 0
    project.write("test_it.py", FIXTURE.format(value, after, *others))
    done = project.pytest(SELECT=1)
    assert done.code == 1 and "skipped 0 of" not in done.err, done.text


def test_a_cache_a_count_and_a_log_are_no_reason(project):
    source = """
        import time
        CACHE, LOG, CALLS = {}, [], 0
        def work(key):
            global CALLS
            CALLS += 1
            LOG.append(time.time())
            return CACHE.setdefault(key, 1)
    """
    project.write("test_it.py", TESTS.format("conf.work(1)", "conf.work(2)"))
    project.write("conf.py", source)
    project.unittest(SELECT=1)
    project.write("test_it.py", TESTS.format("conf.work(1), 0", "conf.work(2)"))
    done = project.unittest(SELECT=1)
    assert "skipped 2 of 3" in done.err and "must run too" not in done.err


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_victim_stays_red_until_its_polluter_is_mended(project, choose, runner):
    write(project, *LEAKS["global"])
    assert [project.python(*RUNNERS[runner], SELECT=1).code for _ in range(3)] == [1, 1, 1]
    assert project.python(*RUNNERS[runner], "-k", "test_b", IMPACT=1).code == 0
    assert project.python(*RUNNERS[runner], SELECT=1).code == 1
    assert project.cli("metrics", "--json").data["flakiness_rate"] == 0
    write(project, "pass", LEAKS["global"][1])
    assert project.python(*RUNNERS[runner], SELECT=1).code == 0
    assert choose(project) == set()


def test_a_failure_that_needs_no_other_test_is_proved_without_them(project):
    write(project, "pass", "0")
    assert [project.unittest(SELECT=1).code for _ in range(2)] == [1, 1]
    write(project, "pass", "1")
    done = project.unittest(SELECT=1)
    assert done.code == 0 and done.err.count("Ran ") == done.err.count("Ran 1 test") == 1


def test_a_red_run_stays_red_after_a_green_follow_up(project):
    write(project, "pass", "conf.SETTINGS")
    project.unittest(SELECT=1)
    write(project, "conf.use('USD'); assert 'BULLDOGGER_FOLLOW_UP' in os.environ", "conf.SETTINGS")
    done = project.unittest(SELECT=1)
    assert (done.code, done.err.count("Ran ")) == (1, 2)


def test_a_module_fixture_is_shared_within_its_file_only(project):
    fixture = "@pytest.fixture(scope='module')\ndef db(): return sqlite3.connect(':memory:')"
    project.write("conftest.py", "import pytest, sqlite3\n" + fixture)
    for name in ("one", "two"):
        project.write(f"test_{name}.py", "def test_a(db): pass\ndef test_b(db): pass")
    project.pytest(SELECT=1)
    project.write("test_one.py", "def test_a(db): db.commit()\ndef test_b(db): pass")
    assert "1 skipped test must run too" in project.pytest(SELECT=1).err
