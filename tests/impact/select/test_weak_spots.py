"""Edits that a selector misses if it follows only the ways that it knows.

Each case is a package whose `check()` holds until its edit. Two tests call it, since the second
finds all that runs once already done. `{}` in a source stands for the package's name.
"""

import contextlib
import os
import pickle
import shutil
import sqlite3
import textwrap
from dataclasses import dataclass, field

import pytest

from sandbox import Sandbox

LIBRARY = """
    import importlib.util, inspect, os

    kept = {}

    def run(path):
        spec = importlib.util.spec_from_file_location("script", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.revision

    def setting(name):
        if name not in kept:
            kept[name] = __import__(name, fromlist=["_"])
        return kept[name].DEBUG

    def cast(function, text):
        return inspect.get_annotations(function, eval_str=True)["x"](text)

    def variable():
        if "variable" not in kept:
            kept["variable"] = os.getenv("KEPT_MODE")
        return kept["variable"]

    class Model:
        def __init_subclass__(cls):
            cls.tables = getattr(cls, "tables", {})
            cls.tables[cls.__name__] = [name for name in vars(cls) if name.islower()]
"""
SQLITE = "import sqlite3\ndef check():\n    c = sqlite3.connect(%s)\n    %s\n"
SQLITE += "    return c.execute('select x from t').fetchone() == (1,)"


@dataclass
class Case:
    source: str
    edit: object  # A file with its old and new text, or a function of the package's folder.
    files: dict = field(default_factory=dict)  # Each is text, or a function of its path.
    env: dict = field(default_factory=dict)


def swap(file, first, second):
    return file, f"{first}\n{second}", f"{second}\n{first}"


def sql(*statements):
    def execute(path):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
            for each in statements:
                connection.execute(each)

    return execute


def update_in_the_log(folder):
    """A copy made while the writer is open has the change in its log only."""
    shutil.copy(folder / "d.db", live := folder / "live")
    with contextlib.closing(sqlite3.connect(live, isolation_level=None)) as connection:
        connection.execute("update t set x = 2")
        shutil.copy(folder / "live-wal", folder / "d.db-wal")


def relink(folder):
    (folder / "link").unlink()
    (folder / "link").symlink_to("b")


def script(path):
    path.write_text("#!/bin/sh\ncat $(dirname $0)/hidden")
    path.chmod(0o755)


TABLE = sql("create table t as select 1 x")
UPDATE = sql("update t set x = 2")
HERE = "__init__.py"
CASES = {
    "read_by_a_library": Case(
        "import library\ndef check(): return library.run('{}/step.py') == 1",
        ("step.py", "1", "2"),
        {"step.py": "revision = 1"},
    ),
    "loaded_by_name": Case(
        "import library\ndef check(): return library.setting(__name__ + '.con' + 'f')",
        ("conf.py", "True", "False"),
        {"conf.py": "DEBUG = True"},
    ),
    "loaded_by_name_again": Case(
        "import library\nfrom . import own\ndef check(): return library.setting('{}.own')",
        ("own.py", "True", "False"),
        {"own.py": "DEBUG = True"},
    ),
    "alias_in_an_annotation": Case(
        """
        from __future__ import annotations
        import library
        Amount = int
        def f(x: Amount): ...
        def check(): return library.cast(f, "1") == 1
        """,
        (HERE, "= int", "= str"),
    ),
    "pickled_name": Case(
        "import pickle\ndef check(): return pickle.load(open('{}/kept', 'rb'))",
        ("shapes.py", "Square", "Box"),
        {
            "shapes.py": "class Square: pass",
            "kept": lambda path: path.write_bytes(b"cpickled_name.shapes\nSquare\n" + pickle.STOP),
        },
    ),
    "behind_a_base": Case(
        "from . import base, rows\ndef check(): return 'size' in str(base.Base.tables)",
        ("rows.py", "size", "width"),
        {
            "base.py": "import library\nclass Base(library.Model): pass",
            "rows.py": "from .base import Base\nclass Row(Base): size = 1",
        },
    ),
    "method_order": Case(
        """
        class Steps:
            def strip(_): ...
            def tag(_): ...
        def check(): return [name for name in vars(Steps) if name[0] != "_"][0][0] == "s"
        """,
        swap(HERE, "    def strip(_): ...", "    def tag(_): ..."),
    ),
    "default_moved": Case(
        "RATE = 1\ndef f(rate=RATE): return rate\nRATE = 2\ndef check(): return f() == 1",
        swap(HERE, "def f(rate=RATE): return rate", "RATE = 2"),
    ),
    "cycle_sorted": Case(
        "def check():\n    from . import ring\n    return ring.A",
        swap("ring/__init__.py", "from .b import B", "from .a import A"),
        {
            "ring/__init__.py": "from .b import B\nfrom .a import A",
            "ring/a.py": "from . import B\nclass A(B): pass",
            "ring/b.py": "class B: pass",
        },
    ),
    "below_the_main_block": Case(
        """
        import subprocess, sys
        def check(): return not subprocess.call([sys.executable, "{}/cli.py"], stderr=-3)
        """,
        swap("cli.py", "def helper(): ...", "if __name__ == '__main__': main()"),
        {"cli.py": "def main(): helper()\ndef helper(): ...\nif __name__ == '__main__': main()"},
    ),
    "does_not_compile": Case(
        "def check():\n    from . import late\n    return late.used()",
        ("late.py", "return 2", "return await used()"),
        {"late.py": "def used(): return 1\ndef unused(): return 2"},
    ),
    "no_longer_a_generator": Case(
        "def rows(): yield 1\ndef check(): return rows() is not None", (HERE, "yield 1", "pass")
    ),
    "imported_by_another": Case(
        "from . import inner, other\ndef check(): return inner.sub.X",
        ("other.py", "import {}.inner.sub", ""),
        {"inner/__init__.py": "", "inner/sub.py": "X = 1", "other.py": "import {}.inner.sub"},
    ),
    "failed_import": Case(
        """
        import importlib, library
        def check():
            try: return not library.setting("ex" + "tra")
            except ImportError: return True
        """,
        lambda folder: (folder.parent / "extra.py").write_text("DEBUG = 1"),
    ),
    "entry_points": Case(
        """
        from importlib.metadata import entry_points
        def check(): return [each.value for each in entry_points(group="mine")] == ["m:f"]
        """,
        ("../mine.egg-info/entry_points.txt", "m:f", "m:g"),
        {
            "../mine.egg-info/entry_points.txt": "[mine]\na = m:f",
            "../mine.egg-info/PKG-INFO": "Name: mine\nVersion: 1",
        },
    ),
    "mode": Case(
        "import os\ndef check(): return os.stat('{}/key').st_mode & 0o004",
        lambda folder: (folder / "key").chmod(0o600),
        {"key": lambda path: (path.touch(), path.chmod(0o644))},
    ),
    "executable": Case(
        "import shutil\ndef check(): return shutil.which('{}/tool')",
        lambda folder: (folder / "tool").chmod(0o644),
        {"tool": script},
    ),
    "link": Case(
        "import os\ndef check(): return os.path.realpath('{}/link')[-1] == 'a'",
        relink,
        {"a": "", "b": "", "link": lambda path: path.symlink_to("a")},
    ),
    "size_of_an_entry": Case(
        "import os\ndef check(): return [e.stat().st_size for e in os.scandir('{}/in')] == [3]",
        ("in/file", "old", "newer"),
        {"in/file": "old"},
    ),
    "listing_outside": Case(
        "import os\ndef check(): return len(os.listdir('../outside')) == 1",
        lambda folder: (folder.parent.parent / "outside/new").touch(),
        {"../../outside/old": ""},
    ),
    "absent_outside": Case(
        "import os\ndef check(): return not os.path.exists('../flag')",
        lambda folder: (folder.parent.parent / "flag").touch(),
    ),
    "library_edited": Case(
        "import edited\ndef check(): return edited.f() == 1",
        ("../../site-packages/edited.py", "1", "22"),
        {"../../site-packages/edited.py": "def f(): return 1"},
    ),
    "cached_lines": Case(
        "import linecache\ndef check(): return linecache.getline('{}/w', 1) == 'old\\n'",
        ("w", "old", "new"),
        {"w": "old"},
    ),
    "macros_of_macros": Case(
        """
        import jinja2
        pages = jinja2.Environment(loader=jinja2.FileSystemLoader("{}"))
        def check(): return pages.get_template("page").render() == "old"
        """,
        ("inner", "old", "new"),
        {
            "page": "{% import 'outer' as o %}{{ o.f() }}",
            "outer": "{% import 'inner' as i %}{% macro f() %}{{ i.g() }}{% endmacro %}",
            "inner": "{% macro g() %}old{% endmacro %}",
        },
    ),
    "kept_variable": Case(
        "import library\ndef check(): return not library.variable()", None, env={"KEPT_MODE": "1"}
    ),
    "copied_environment": Case(
        "import os\ndef check(): return 'CI_MODE' not in dict(os.environ)",
        None,
        env={"CI_MODE": "1"},
    ),
    "sqlite_uri": Case(
        SQLITE % ("'file:{}/my' + '%20data?mode=ro', uri=True", "pass"),
        lambda folder: UPDATE(folder / "my data"),
        {"my data": TABLE},
    ),
    "sqlite_attached": Case(
        SQLITE % ("':memory:'", "c.execute(\"attach '{}/other.db' as d\")"),
        lambda folder: UPDATE(folder / "other.db"),
        {"other.db": TABLE},
    ),
    "sqlite_log": Case(
        SQLITE % ("'{}/d.db'", "pass"),
        update_in_the_log,
        {"d.db": sql("pragma journal_mode = wal", "create table t as select 1 x")},
    ),
}
# Any edit selects these, so they have a project to themselves.
PROGRAM = Case(
    "import subprocess\ndef check(): return subprocess.check_output('{}/tool') == b'old'",
    ("hidden", "old", "new"),
    {"tool": script, "hidden": "old"},
)


def recorded(top, cases):
    project = Sandbox(top / "project")
    project.write("../site-packages/library.py", LIBRARY)
    tests = "class Spots(unittest.TestCase):\n    def test_other(_): pass\n"
    for name, case in cases.items():
        for file, content in {HERE: case.source, **case.files}.items():
            if callable(content):
                content(project.root / name / file)
            else:
                project.write(f"{name}/{file}", textwrap.dedent(content).replace("{}", name))
        tests = f"import {name} as _{name}\n{tests}"
        tests += "".join(f"    def test_{name}_{n}(_): assert _{name}.check()\n" for n in (1, 2))
    start = "import os, sys, unittest\nsys.path.append(os.path.abspath('../site-packages'))\n"
    project.write("test_spots.py", start + tests)
    done = project.unittest("test_spots", IMPACT=1)
    assert done.code == 0 and "bulldogger:" not in done.err, done.text
    return project


def make_edit(project, name, case):
    folder = project.root / name
    if callable(case.edit):
        case.edit(folder)
    elif case.edit:
        file, old, new = (each.replace("{}", name) for each in case.edit)
        text = (folder / file).read_text()
        assert old in text
        (folder / file).write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    top = tmp_path_factory.mktemp("spots").resolve() / "top"
    project = recorded(top, CASES)
    shutil.copytree(top, top.with_name("pristine"), symlinks=True)
    return project


@pytest.fixture
def spots(recording):
    yield recording
    top = recording.root.parent
    shutil.rmtree(top)
    shutil.copytree(top.with_name("pristine"), top, symlinks=True)


def test_no_edit_selects_nothing(spots, choose):
    assert choose(spots) == set()


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
@pytest.mark.parametrize("name", CASES)
def test_the_edit_breaks_both_tests_and_selects_them(spots, choose, name):
    case = CASES[name]
    make_edit(spots, name, case)
    found = choose(spots, case.env)
    assert found != "all" and {f"{name}_1", f"{name}_2"} <= found and "other" not in found
    done = spots.unittest(f"test_spots.Spots.test_{name}_2", ENABLE=0, env=case.env)
    assert done.code == 1 and "Ran 1 test" in done.err and "_FailedTest" not in done.err


@pytest.mark.skipif(os.name == "nt", reason="a shell script")
def test_another_program_may_read_any_file_until_a_rule_says_which(tmp_path, choose):
    project = recorded(tmp_path.resolve(), {"program": PROGRAM})
    assert choose(project) == set()
    make_edit(project, "program", PROGRAM)
    assert choose(project) == {"program_1", "program_2"}

    project.write("pyproject.toml", '[tool.bulldogger.depends]\n"*program_1" = ["program/hidden"]')
    project.write("program/hidden", "old")
    assert project.unittest("test_spots", SELECT=1).code == 0
    project.write("README", "")
    assert choose(project) == {"program_2"}
    project.write("program/hidden", "newer")
    assert choose(project) == {"program_1", "program_2"}
