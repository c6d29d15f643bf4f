"""Idioms by which an edit reaches a test indirectly.

Each is a package whose `check()` is true before the edit and false after it. Two tests call it,
since the second finds all that runs once already done.
"""

import textwrap

import pytest

from edits import Edit
from sandbox import Sandbox

WORK = "def work(): return 1\n"
REWORK = ("return 1", "return 2")
APPENDS = "from .one import seen\nseen.append({})"
BESIDE = {"one.py": "X = 1\nseen = []", "two.py": "X = 2"}
BESIDE |= {"first.py": APPENDS.format(1), "second.py": APPENDS.format(2)}
BESIDE |= {"told.py": "def one(): '>>> 1\\n1'", "pages/page.txt": "old"}


def swap(first, second):
    return f"{first}\n{second}", f"{second}\n{first}"


# The package's source, the old and new text, and the edited file if it is not that source.
IDIOMS = {
    "star_order": (
        "from .one import *\nfrom .two import *\ndef check(): return X == 2",
        *swap("from .one import *", "from .two import *"),
    ),
    "import_order": (
        "from .one import X\nfrom .two import X\ndef check(): return X == 2",
        *swap("from .one import X", "from .two import X"),
    ),
    "effect_order": (
        "from . import first, second, one\ndef check(): return one.seen == [1, 2]",
        *("first, second", "second, first"),
    ),
    "call_order": (
        "def read(): return K\nK = 1\nseen = read()\nK = 2\ndef check(): return seen == 1",
        *swap("seen = read()", "K = 2"),
    ),
    "module_locals": (
        "PORT = 1\nurl = 'host:%(PORT)s' % locals()\ndef check(): return url == 'host:1'",
        *("PORT = 1", "PORT = 2"),
    ),
    "local_settings": (
        "X = 1\ntry: from .local import *\nexcept ImportError: pass\ndef check(): return X == 1",
        *(None, "X = 2", "local.py"),
    ),
    "future": (
        """
        from __future__ import annotations
        class Row: size: "int"
        def check(): return Row.__annotations__["size"] == "'int'"
        """,
        *("from __future__ import annotations", ""),
    ),
    "quoted_type": (
        """
        import typing
        Unit = int
        class Row: sizes: "list[Unit]"
        def check(): return typing.get_type_hints(Row)["sizes"] == list[int]
        """,
        *("= int", "= str"),
    ),
    "given_to_a_call": (
        """
        def table(name, into): into.append(name)
        metadata = []
        users = table("users", metadata)
        def check(): return metadata[0][-1] == "s"
        """,
        *('"users"', '"user"'),
    ),
    "subcommand": (
        """
        import argparse
        parser = argparse.ArgumentParser()
        commands = parser.add_subparsers()
        build = commands.add_parser("b")
        build.add_argument("--jobs", default=1)
        def check(): return parser.parse_args(["b"]).jobs == 1
        """,
        *("default=1", "default=2"),
    ),
    "alias": (
        "tree = {0: {}}\nbranch = tree[0]\nbranch[0] = 'a'\ndef check(): return tree[0][0] < 'b'",
        *("'a'", "'c'"),
    ),
    "docstring_in_a_table": (
        "def go(): 'Old.'\nALL = [go]\ndef check(): return [f.__doc__ for f in ALL] == ['Ol' 'd.']",
        *("'Old.'", "'New.'"),
    ),
    "doctests_of_a_module": (
        "import doctest\nfrom . import told\ndef check(): return not doctest.testmod(told).failed",
        *("\\n1", "\\n2", "told.py"),
    ),
    "folder_given_to_a_program": (
        """
        import subprocess
        def check(): return subprocess.call(["grep", "-rq", "old", __name__ + "/pages"]) == 0
        """,
        *("old", "new", "pages/page.txt"),
    ),
    "computed_import": (
        "def check(): return vars(__import__(__name__ + '.one', fromlist=[0 * 'x']))[chr(88)] == 1",
        *("X = 1", "X = 3", "one.py"),
    ),
    "optional_module": (
        "from importlib.util import find_spec\ndef check(): return not find_spec('plugin')",
        *(None, "", "../plugin.py"),
    ),
    "run_by_hand": (
        "import runpy\ndef check(): return runpy.run_module(__name__ + '.two')[chr(88)] == 2",
        *("X = 2", "X = 3", "two.py"),
    ),
}
# Each keeps what `work` returns.
IDIOMS |= {
    name: (WORK + textwrap.dedent(source) + "\ndef check(): return get() == 1", *REWORK)
    for name, source in {
        "default_dict": """
            import collections
            kept = collections.defaultdict(work)
            def get(): return kept[0]
        """,
        "missing_key": """
            class Table(dict):
                def __missing__(self, key):
                    self[key] = work()
                    return self[key]
            table = Table()
            def get(): return table[0]
        """,
        "fills_its_argument": """
            context = {}
            def fetch(given):
                if 0 not in given:
                    given[0] = work()
                return given[0]
            def get(): return fetch(context)
        """,
        "cache_as_an_argument": """
            shelf = {}
            def through(cache):
                if 0 in cache:
                    return cache[0]
                cache[0] = work()
                return cache[0]
            def get(): return through(shelf)
        """,
        "guarded_by_the_caller": """
            class Feed:
                rows = None
                def fetch(self): self.rows = work()
            feed = Feed()
            def get():
                if feed.rows is None:
                    feed.fetch()
                return feed.rows
        """,
        "set_by_a_helper": """
            held = None
            def hold(value):
                global held
                held = value
            def get():
                if held is None:
                    hold(work())
                return held
        """,
        "named_like_a_fixture": """
            database = None
            def setup_database():
                global database
                database = database or work()
            def get(): return setup_database() or database
        """,
    }.items()
}
GLOBAL_SETTINGS = """
    import logging, os

    log = logging.getLogger("app")
    log.setLevel(10)

    def load():
        os.environ["STAGE"] = "early"

    loaded = load()
"""


def edit_of(name):
    _, old, new, *file = IDIOMS[name]
    return Edit(f"{name}/{file[0] if file else '__init__.py'}", old, new, "")


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("idioms").resolve())
    tests = "import unittest, logs\nclass Idioms(unittest.TestCase):\n    def test_other(_): pass\n"
    for name, (source, *_) in IDIOMS.items():
        for file, text in {"__init__.py": source, **BESIDE}.items():
            project.write(f"{name}/{file}", text)
        tests = f"import {name}\n{tests}"
        tests += "".join(f"    def test_{name}_{n}(_): assert {name}.check()\n" for n in (1, 2))
    project.write("test_idioms.py", tests)
    project.write("logs.py", GLOBAL_SETTINGS)
    done = project.unittest(IMPACT=1)
    assert done.code == 0, done.text
    return project


@pytest.mark.parametrize("name", IDIOMS)
def test_both_tests_are_selected(idioms, choose, name):
    undo = edit_of(name).apply(idioms)
    try:
        found = choose(idioms)
    finally:
        undo()
    assert found != "all" and {f"{name}_1", f"{name}_2"} <= found


def test_each_edit_does_break_its_tests(idioms):
    undos = [edit_of(name).apply(idioms) for name in IDIOMS]
    try:
        assert f"(failures={2 * len(IDIOMS)})" in idioms.unittest(ENABLE=0).err
    finally:
        for undo in undos:
            undo()


@pytest.mark.parametrize(("old", "new"), [("10", "20"), ("early", "late")])
def test_a_change_to_a_library_s_state_runs_everything(idioms, choose, old, new):
    undo = Edit("logs.py", old, new, "").apply(idioms)
    try:
        assert choose(idioms) == "all"
    finally:
        undo()
