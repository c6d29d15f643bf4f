"""Recording under each runner, and what it must not change or keep."""

import pytest

from edits import CALC


def test_no_secret_is_stored(calc):
    calc.write("calc.py", CALC + "PASSWORD = 'literalhunter2'")
    source = """
        import os, pytest
        @pytest.mark.parametrize("password", ["parameterhunter2", "other-hunter2"])
        def test_login(password): assert os.environ["MODE"]

        @pytest.mark.parametrize("user", [{"password": "parthunter2"}], ids=lambda u: u["password"])
        def test_user(user): assert not os.path.exists(f"keys/{os.environ['API_TOKEN']}.pem")
    """
    token = {"API_TOKEN": "pathhunter2"}
    calc.write("test_login.py", source)
    calc.pytest(SELECT=1, env={"MODE": "variablehunter2", **token})
    done = calc.cli("select", "--json", env={"MODE": "changedhunter2", **token})
    assert done.data["targets"] == ["test_login.py::test_login"]
    written = [path.read_bytes() for path in calc.output.rglob("*") if path.is_file()]
    assert b"hunter2" not in b"".join([*written, done.out.encode()])
    calc.write("keys/pathhunter2.pem", "")
    assert calc.pytest("-k", "test_user", SELECT=1, env=token).code == 1


def test_recording_goes_on_after_signals_that_raise(calc, choose):
    source = """
        import gc, os, signal, pytest, calc

        def test_interrupted():
            gc.disable()  # A finalizer would swallow the handler's exception.
            signal.signal(signal.SIGALRM, lambda number, frame: 1 / 0)
            for _ in range(300):
                with pytest.raises(ZeroDivisionError):
                    signal.setitimer(signal.ITIMER_REAL, 0.0002)
                    while True: os.stat("."), os.getenv("A"), calc.sub(1, 1)

        def test_reads(): os.path.exists("flag")
    """
    calc.write("test_alarm.py", source)
    assert calc.pytest(IMPACT=1).code == 0
    calc.write("flag", "")
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert choose(calc) == {"reads", "add"}


def test_recording_changes_nothing_that_tests_rely_on(project):
    source = """
        import copy, enum, gc, os, pickle, shutil, subprocess, sys, weakref
        from unittest import mock
        import pytest

        class Lazy:
            value = None
            def get(self):
                if self.value is None:
                    self.value = 1

        def test_stat_is_still_itself(tmp_path):
            class Holder: stat = os.stat
            assert Holder().stat(".") and os.stat in os.supports_fd
            assert {os.stat} <= os.supports_follow_symlinks and shutil.rmtree.avoids_symlink_attacks
            assert pickle.loads(pickle.dumps(os.stat)) is os.stat is copy.deepcopy(os.stat)
            assert os.stat(path=".") and not os.path.exists("\\0")
            with pytest.raises(TypeError): os.environ[[]]
            assert os.stat.__self__ and os.environ.__getitem__(key="PATH")

        @pytest.mark.parametrize("name", ["sys._getframe", "os.fsdecode"])
        def test_mocks_are_left_alone(name):
            with mock.patch(name) as mocked:
                os.stat("."), os.getenv("A"), Lazy().get()
            assert not mocked.called

        def test_a_name_that_no_file_can_have():
            with pytest.raises(UnicodeError): os.stat("\\ud800")

        def test_names_of_another_type():
            os.getenv(enum.StrEnum("Names", "mode").mode), os.stat(type("Text", (str,), {})("."))

        def test_paths_are_asked_once():
            class Path:
                asked = 0
                def __fspath__(self):
                    self.asked += 1
                    return "."
            os.stat(path := Path())
            assert path.asked == 1

        def test_objects_die():
            (lazy := Lazy()).get()
            reference = weakref.ref(lazy)
            del lazy
            assert reference() is None

        def test_recursion():
            def down(): os.path.exists("x"), down()
            with pytest.raises(RecursionError): down()

        def test_children_import_little():
            code = "import sys; assert not {'inspect', 'asyncio', 'json'} & set(sys.modules)"
            subprocess.run([sys.executable, "-c", code], check=True)

        def test_fake_files(fs):
            from os import stat
            fs.create_file("/fake/file")
            assert stat("/fake/file") and Lazy().get() is None
    """
    project.write("test_host.py", source)
    done = project.pytest("-p", "pyfakefs.pytest_plugin", "-Werror", IMPACT=1)
    assert (done.code, done.err) == (0, ""), done.text


def test_beside_branch_coverage(calc, choose):
    calc.python("-m", "coverage", "run", "--branch", "-m", "unittest", IMPACT=1)
    assert "100%" in calc.python("-m", "coverage", "report", "--include=calc.py").out
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert choose(calc) == {"add"}


DJANGO = ("-m", "django", "test", "--settings=settings")
OTHER_RUNNERS = {
    "django": (*DJANGO, "--parallel", "2"),
    "absltest": ("all_tests.py",),
    "nose2": ("-m", "nose2"),
    "trial": ("-m", "twisted.trial", "test_calc", "test_more"),
    "stestr": ("-m", "stestr", "--test-path", ".", "run", "--concurrency", "1"),
    "pynose": ("-m", "nose"),
}


@pytest.mark.parametrize("runner", OTHER_RUNNERS)
def test_other_runners(calc, choose, runner):
    calc.write("settings.py", "SECRET_KEY = 'x'")
    calc.write(
        "test_more.py", "import unittest\nclass More(unittest.TestCase):\n def test_more(_): 0"
    )
    if runner == "absltest":
        imports = (
            "from absl.testing import absltest\nfrom test_calc import *\nfrom test_more import *"
        )
        calc.write("all_tests.py", imports + "\nif __name__ == '__main__': absltest.main()")
    first = calc.python(*OTHER_RUNNERS[runner], SELECT=1)
    assert first.code == 0, first.text
    idle = calc.python(*OTHER_RUNNERS[runner], SELECT=1)
    assert idle.code == 0, idle.text
    assert f"skipped {0 if runner in ('pynose', 'stestr') else 3} of 3" in idle.err
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert choose(calc) == {"add"}


def test_a_generated_name_loses_a_secret_that_a_later_test_reveals(project):
    source = """
        import unittest
        from parameterized import parameterized
        X = "Zq8kLm0x" + "Vb7Rt01w"
        class T(unittest.TestCase):
            @parameterized.expand([(X,)])
            def test_a(self, x): pass
            def test_b(self): password = X; self.fail()
    """
    project.write("test_a.py", source)
    assert "Ran 2 tests" in project.unittest(IMPACT=1).err
    stored = (project.output / "impact.sqlite").read_bytes()
    assert b"test_a_0_" in stored and b"Zq8kLm0xVb7Rt01w" not in stored
    assert "skipped 1 of 2" in project.unittest(SELECT=1).err
    project.write("test_a.py", source.replace("x): pass", "x): 1 / 0"))
    assert "ZeroDivisionError" in project.unittest(SELECT=1).err


def test_a_file_that_a_runners_helper_reads_for_a_test_counts(project, choose):
    source = """
        import doctest, unittest
        class T(unittest.TestCase):
            def test_raises(self): self.assertRaises(OSError, open, "absent.txt")
            def test_page(self): doctest.testfile("page.txt", module_relative=False)
    """
    project.write("test_a.py", source)
    project.write("page.txt", "one")
    project.unittest(IMPACT=1)
    assert choose(project) == set()
    project.write("absent.txt", "")
    project.write("page.txt", "other")
    assert choose(project) == {"raises", "page"}
