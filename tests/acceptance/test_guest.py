"""A test cannot tell that we are there. Each of these passes without us, and must with us."""

import sys
import textwrap

import pytest

from evidence_files import assert_no_fault, only, values

HAS_MONITORING = sys.version_info >= (3, 12)
SWITCHES = {
    "variable": {},
    "run": {"IMPACT": 1},
    "hangs": {"HANG_SECONDS": 60},
    "audit": {"AUDIT": 1},
}
BODIES = {
    "a_child_has_loaded_nothing": """
        code = "import sys; print(sorted(m for m in sys.modules if 'bulldogger' not in m))"
        bare = {k: v for k, v in os.environ.items() if "BULLDOGGER" not in k}
        command = [sys.executable, "-c", code]
        ours, plain = (subprocess.check_output(command, env=each) for each in (None, bare))
        self.assertLessEqual({m for m in eval(ours) if "." not in m}, set(eval(plain)))
    """,
    "a_warning_blames_the_caller": """
        class Inner(unittest.TestCase):
            def runTest(self): return 1
        with self.assertWarns(DeprecationWarning) as caught: Inner().run()
        self.assertEqual(caught.filename, __file__)
    """,
    "a_builtin_s_traceback_has_only_the_caller": """
        for call in (lambda: os.stat("no such file"), lambda: sys.exit(3)):
            try: call()
            except (OSError, SystemExit) as error:
                self.assertEqual(len(traceback.extract_tb(error.__traceback__)), 2)
    """,
    "a_recursion_error_keeps_its_deepest_frame": """
        depths = []
        def inner(depth):
            depths.append(depth)
            try: inner(depth + 1)
            finally: pass
        try: inner(1)
        except RecursionError as error:
            self.assertGreater(len(list(traceback.walk_tb(error.__traceback__))), depths[-1])
    """,
    "mocks_see_no_calls_of_ours": """
        def work(url=f"db://ann:secret@host/{time.time()}", path=pathlib.Path("x")):
            try: raise ValueError
            finally: url = None
        names = ("os.fspath", "re.compile", "re.search", "os.path.join", "builtins.sorted")
        with contextlib.ExitStack() as stack:
            mocks = [stack.enter_context(mock.patch(name)) for name in names]
            try: work()
            except ValueError: pass
        self.assertEqual([each.call_count for each in mocks], [0] * len(names))
    """,
    "a_fork_gives_no_warning": """
        with warnings.catch_warnings(record=True, action="always") as caught:
            if (pid := os.fork()) == 0: os._exit(0)
        os.waitpid(pid, 0)
        self.assertEqual(caught, [])
    """,
    "any_monitoring_id_is_free": """
        for tool in range(6) if hasattr(sys, "monitoring") else ():
            self.assertIsNone(sys.monitoring.get_tool(tool))
            sys.monitoring.use_tool_id(tool, "mine")
            self.assertEqual(sys.monitoring.get_events(tool), 0)
            sys.monitoring.free_tool_id(tool)
    """,
}
HEAD = """
import contextlib, os, pathlib, subprocess, sys, time, traceback, unittest, warnings
from unittest import mock
class T(unittest.TestCase):
"""
LATE_VALUE = """
    def test_z(self):
        state = "at the raise"
        try: self.fail()
        finally: state = "later"
"""


def suite(**bodies):
    methods = (f"def test_{name}(self):{body}" for name, body in bodies.items())
    return HEAD + "".join(f"    {method.rstrip()}\n" for method in methods)


@pytest.mark.parametrize("switch", SWITCHES)
def test_nothing_shows_and_we_still_work_afterwards(project, switch):
    project.write("test_it.py", suite(**BODIES) + LATE_VALUE)
    plain, ours = project.unittest(ENABLE=0), project.unittest(**SWITCHES[switch])
    assert "FAILED (failures=1)" in plain.err, plain.err
    assert "FAILED (failures=1)" in ours.err, ours.err
    assert_no_fault(ours)
    assert values(only(project))["state"] == ("'at the raise'" if HAS_MONITORING else "'later'")


@pytest.mark.skipif(not HAS_MONITORING, reason="3.11 has no ids")
def test_with_every_monitoring_id_taken_we_say_what_is_lost_and_skip_nothing(project):
    take_all = "\n        for tool in range(6): sys.monitoring.use_tool_id(tool, 'mine')"
    project.write("shop.py", "def total(): return 1")
    use = "\n        import shop; self.assertEqual(shop.total(), 1)"
    project.write("test_it.py", suite(a=take_all, b=use))
    finished = project.unittest(IMPACT=1)
    assert finished.code == 0 and "dependencies are not recorded (tool-id-taken)" in finished.err
    project.write("shop.py", "def total(): return 2")
    assert project.unittest(SELECT=1).code == 1


OWN = ("uuid", "json", "hashlib", "glob", "shlex", "datetime", "tomllib", "orjson", "wrapt")


@pytest.mark.parametrize("where", ["before unittest", "after unittest"])
@pytest.mark.parametrize("how", ["variable", "run"])
def test_the_projects_modules_are_its_own_and_ours_are_ours(project, how, where):
    for name in OWN:
        project.write(f"{name}.py", "mine = True")
    project.write("child/ast.py", "mine = True")
    project.write("child/main.py", "import ast; ast.mine")
    imports = f"import {', '.join(OWN)}"
    project.write(
        "test_it.py",
        textwrap.dedent(f"""
        {imports if where == "before unittest" else ""}
        import subprocess, sys, unittest
        class T(unittest.TestCase):
            def test_a(self):
                rows = [1]
                self.fail()
            def test_b(self):
                {imports}
                self.assertTrue(all(sys.modules[name].mine for name in {OWN}))
                subprocess.run([sys.executable, "child/main.py"], check=True)
        unittest.main()
        """),
    )
    if how == "run":
        finished = project.cli("run", "--", sys.executable, "test_it.py")
    else:
        finished = project.python("test_it.py")
    assert "FAILED (failures=1)" in finished.err, finished.err
    assert_no_fault(finished)
    assert values(only(project)) == {"rows": "[1]"}


def test_hypothesis_keeps_its_outcomes_and_its_explanation(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from hypothesis import given, settings, strategies as st
        @settings(database=None, derandomize=True)
        @given(st.integers())
        def test_red(number): assert number < 5
        @pytest.mark.xfail(raises=AssertionError)
        def test_expected(): test_red()
        """,
    )
    finished = project.pytest("-W", "error", IMPACT=1)
    assert "1 failed, 1 xfailed" in finished.out, finished.text
    assert values(only(project)) == {"number": "5"}


def test_the_projects_orjson_knows_a_module_that_was_imported_twice(project):
    body = """
        with mock.patch.dict(sys.modules): import uuid
        import uuid, orjson
        orjson.dumps(uuid.uuid4())
    """
    project.write("test_it.py", suite(it=body))
    assert project.unittest().code == 0
