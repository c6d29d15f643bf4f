"""Which tests each kind of edit selects. One recording serves all the edits of a project."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edits import FILES, OTHERS, PEER_MISSES, RUNNERS, Edit
from sandbox import Sandbox

HARDER_FILES = {
    "app/__init__.py": "",
    "app/settings.py": "DEBUG = False\nNAME = 'n1'\n",
    "app/real.py": "LEVEL = 1",
    "app/by_name.py": "COLOUR = 'red'\n",
    "app/registry.py": """
        PLUGINS = {}
        TABLE = {"a": 1}

        class Plugin:
            def __init_subclass__(cls):
                PLUGINS[cls.__name__] = cls

        class First(Plugin):
            pass
    """,
    "app/extra.py": "from app.registry import TABLE\n\nTABLE['b'] = 2\n",
    "app/unused.py": "from app.registry import TABLE\n\nTABLE['c'] = 3\n",
    "app/models.py": '''
        import dataclasses
        import enum

        class Level(enum.Enum):
            LOW = enum.auto()
            HIGH = enum.auto()

        @dataclasses.dataclass
        class Point:
            x: int = 0

        class Visitor:
            def visit(self, kind):
                return getattr(self, "visit_" + kind, lambda: "generic")()

        SQUARE = lambda n: n * n

        def documented():
            """Old words.

            >>> documented()
            'doc'
            """
            return "doc"
    ''',
    "app/work.py": """
        import asyncio
        import functools
        import json
        import pathlib

        _loaded = None

        def load():
            global _loaded
            if _loaded is None:
                _loaded = json.loads(pathlib.Path("data.json").read_text())
            return _loaded

        def memoize(function):
            kept = {}
            def wrapper():
                if "it" not in kept:
                    kept["it"] = function()
                return kept["it"]
            return wrapper

        def slow():
            return "slow"

        remembered = memoize(slow)

        def shared_helper():
            return "helper"

        @functools.cache
        def after_use():
            return shared_helper()

        def connect():
            return "connection"

        _pool = []

        async def pool():
            if not _pool:
                await asyncio.sleep(0)
                _pool.append(connect())
            return _pool[0]

        def look_up():
            return "looked up"

        class Client:
            def __init__(self):
                self._cache = {}

            def get(self, key):
                if key not in self._cache:
                    self._cache[key] = look_up() if key == "far" else key
                return self._cache[key]

        CLIENT = Client()

        def seldom(): return "seldom"

        class Parser:
            def parse(self, rarely):
                if not hasattr(self, "tree"):
                    self.tree = [*(n for n in (1, 2)), rarely and seldom()]

        def to_assign(): return "assigned"
        assigned = functools.lru_cache(maxsize=1)(to_assign)

        _rows = []
        def fill(rows): rows.append("row")
        def helped():
            if not _rows:
                fill(_rows)

        def for_session(): return "session"
        def on_demand(): return "on demand"
        def in_teardown(): return "torn"
        def in_hook(): return "hook"
        def in_fork(): return "forked"
        def in_pool(): return "pooled"
        def when_blind(): return "blind"
    """,
    "tool.py": """
        import sys

        GREETING = "hello"

        if __name__ == "__main__":
            print(GREETING, len(sys.argv))
    """,
    "data.json": "1",
    "cat.txt": "text",
    "cases.txt": "1 2",
    "site-packages/engine.py": """
        _kept = {}

        def render(name):
            if name not in _kept:
                _kept[name] = open(name).read()
            return _kept[name]
    """,
    "page.html": "page",
    "pytest.ini": "[pytest]\npythonpath = . site-packages\naddopts = --doctest-modules\n"
    "testpaths = tests app/models.py\n",
    "tests/conftest.py": """
        import pytest

        from app import work

        @pytest.fixture(scope="session")
        def session():
            yield work.for_session()
            work.in_teardown()

        @pytest.fixture(scope="module")
        def demanded():
            return work.on_demand()

        @pytest.fixture(scope="module")
        def demanding(request):
            return request.getfixturevalue("demanded")

        @pytest.fixture
        def number():
            return 1

        def pytest_collection_modifyitems():
            work.in_hook()
    """,
    "tests/test_hard.py": """
        import asyncio, importlib, multiprocessing, os, subprocess, sys
        from pathlib import Path

        import engine
        import pytest

        import app.extra
        try:
            from app import real as either
        except ImportError:
            from app import by_name as either
        from app import models, registry, settings, work

        def test_session_1(session): pass
        def test_session_2(session): pass
        def test_demand_1(demanded): pass
        def test_demand_2(request): request.getfixturevalue("demanded")
        def test_demand_3(demanding): pass
        def test_demand_4(demanding): pass
        def test_number(number): pass
        def test_getattr(): assert not getattr(settings, "DEB" + "UG")
        def test_by_name(): assert vars(importlib.import_module("app.by" + "_name"))
        def test_plugins(): assert len(registry.PLUGINS) == 1
        def test_table(): assert len(registry.TABLE) == 2
        def test_enum(): assert models.Level(1).name == "LOW"
        def test_dataclass(): assert repr(models.Point()) == "Point(x=0)"
        def test_visitor(): assert models.Visitor().visit("leaf") == "generic"
        def test_lambda(): assert models.SQUARE(3) == 9
        def test_docstring(): assert "Old" in models.documented.__doc__
        def test_load_1(): work.load()
        def test_load_2(): work.load()
        def test_memo_1(): work.remembered()
        def test_memo_2(): work.remembered()
        def test_after_use_1(): work.shared_helper(), work.after_use()
        def test_after_use_2(): work.after_use()
        def test_async_1(): asyncio.run(work.pool())
        def test_async_2(): asyncio.run(work.pool())
        def test_page_1(): engine.render("page.html")
        def test_page_2(): engine.render("page.html")
        def test_copies(): assert dict(os.environ)

        @pytest.mark.parametrize("turn", range(6))
        def test_own_client(turn): work.Client().get("near")
        def test_client_1(): work.CLIENT.get("far")
        def test_client_2(): work.CLIENT.get("far")

        @pytest.mark.parametrize("case", Path("cases.txt").read_text().split())
        def test_cases(case): pass

        def test_script(): subprocess.run([sys.executable, "tool.py"], check=True)
        def test_cat(): subprocess.run("cat cat.txt", shell=True, check=True)

        def test_fork():
            if (pid := os.fork()) == 0:
                work.in_fork()
                os._exit(0)
            os.waitpid(pid, 0)

        def test_pool():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(work.in_pool)

        def test_assigned_1(): work.assigned()
        def test_assigned_2(): work.assigned()
        def test_helper_1(): work.helped()
        def test_helper_2(): work.helped()
        def test_parser_1(): work.Parser().parse(True)
        def test_parser_2(): work.Parser().parse(False)
        def test_either(): assert either.LEVEL
    """,
    "tests/sub/test_blind.py": """
        import subprocess, sys

        def test_blind():
            code = "from app.work import when_blind; when_blind()"
            subprocess.run([sys.executable, "-c", code], env={}, check=True)
    """,
}
CLIENTS = "client_1 client_2 " + " ".join(f"own_client[{turn}]" for turn in range(6))
WORK, MODELS, TESTS = "app/work.py", "app/models.py", "tests/test_hard.py"
HARDER = {
    "session fixture": Edit(WORK, '"session"', "0", "session_1 session_2"),
    "fixture asked for late": Edit(WORK, '"on demand"', "0", "demand_1 demand_2 demand_3 demand_4"),
    "tear-down": Edit(WORK, '"torn"', "0", "session_1 session_2 documented"),
    "hook": Edit(WORK, '"hook"', "0", "all"),
    "fixture overridden": Edit(
        TESTS, "def test_number", "@pytest.fixture\ndef number(): pass\ndef test_number", "number"
    ),
    "new autouse fixture": Edit(
        "tests/sub/conftest.py",
        None,
        "from pytest import fixture\n@fixture(autouse=True)\ndef f(): 0",
        "",
    ),
    "module by getattr": Edit("app/settings.py", "False", "True", "getattr"),
    "module by name": Edit("app/by_name.py", "red", "blue", "by_name"),
    "new subclass": Edit(
        "app/registry.py", "class First", "class Second(Plugin): pass\nclass First", "plugins"
    ),
    "altered from elsewhere": Edit("app/extra.py", "= 2", "= 20", "table"),
    "import dropped": Edit(TESTS, "import app.extra\n", "", "table +"),
    "import added": Edit("app/extra.py", "from", "from app import unused\nfrom", "table"),
    "unknown side effect": Edit("app/extra.py", "from", "import gc\ngc.disable()\nfrom", "all"),
    "enum order": Edit(
        MODELS, "LOW = enum.auto()\n    HIGH", "HIGH = enum.auto()\n    LOW", "enum +"
    ),
    "dataclass field": Edit(MODELS, "int = 0", "int = 10", "dataclass"),
    "dispatch by name": Edit(
        MODELS, "def visit(", "def visit_leaf(self): pass\n    def visit(", "visitor"
    ),
    "lambda": Edit(MODELS, "n * n", "n + n + 1", "lambda"),
    "docstring": Edit(MODELS, "Old words", "Newer words", "docstring"),
    "file under a global": Edit("data.json", "1", "22", "load_1 load_2"),
    "own memoizer": Edit(WORK, '"slow"', "0", "memo_1 memo_2"),
    "run before the cache": Edit(WORK, '"helper"', "0", "after_use_1 after_use_2"),
    "cache by assignment": Edit(WORK, '"assigned"', "0", "assigned_1 assigned_2"),
    "filled by a helper": Edit(WORK, '"row"', "0", "helper_1 helper_2"),
    "one of two imports": Edit("app/real.py", "1", "20", "either"),
    "short-lived instance": Edit(WORK, '"seldom"', "0", "parser_1"),
    "coroutine": Edit(WORK, '"connection"', "0", "async_1 async_2"),
    "instance met late": Edit(WORK, '"looked up"', "0", CLIENTS),
    "a library's cache": Edit("page.html", "page", "leaf!", "page_1 page_2"),
    "parameters from a file": Edit("cases.txt", "2", "2 3", "cases[1] cases[2]"),
    "script": Edit("tool.py", "len(sys.argv)", "0", "script"),
    "script's constant": Edit("tool.py", "hello", "hi", "script"),
    "shell argument": Edit("cat.txt", "text", "other", "cat"),
    "fork": Edit(WORK, '"forked"', "0", "fork"),
    "process pool": Edit(WORK, '"pooled"', "0", "pool"),
    "child without our variables": Edit(WORK, '"blind"', "0", ""),
    "copied environment": Edit(None, None, None, "copies cat", {"APP_MODE": "x"}),
    "shell noise": Edit(None, None, None, "", {"OLDPWD": "/x", "SHLVL": "7"}),
    "runner configuration": Edit("pytest.ini", "addopts =", "addopts = -x", "all"),
    "its layout": Edit("pytest.ini", "addopts =", "# Why.\naddopts=", ""),
    "another tool's": Edit("pyproject.toml", "", "[tool.ruff]\nline-length = 1\n", ""),
    "runner variable": Edit(None, None, None, "all", {"PYTEST_ADDOPTS": "-x"}),
}


def recorded(factory, files, *command):
    project = Sandbox(factory.mktemp("edits").resolve() / "my projéct")
    for name, text in files.items():
        project.write(name, text)
    done = project.python(*command, IMPACT=1)
    assert done.code == 0 and "bulldogger:" not in done.err, done.text
    return project


@pytest.fixture(scope="module", params=RUNNERS)
def shop(request, tmp_path_factory):
    return recorded(tmp_path_factory, FILES, *RUNNERS[request.param])


@pytest.fixture(scope="module")
def harder(tmp_path_factory):
    return recorded(tmp_path_factory, HARDER_FILES, *RUNNERS["pytest"])


def after(edits, project, choose):
    undos = [edit.apply(project) for edit in edits]
    try:
        return choose(project, {name: v for edit in edits for name, v in edit.env.items()})
    finally:
        for undo in reversed(undos):
            undo()


@pytest.mark.parametrize("name", OTHERS)
def test_an_edit_selects_exactly_its_tests(shop, choose, name):
    found, wanted = after([OTHERS[name]], shop, choose), set(OTHERS[name].selects.split())
    if "+" in wanted:  # It is wide.
        assert wanted - {"+"} | {"plain"} <= found and "square" not in found
    else:
        assert found == wanted


@pytest.mark.parametrize("name", HARDER)
def test_a_harder_edit_selects_its_tests(harder, choose, name):
    edit = HARDER[name]
    found = after([edit], harder, choose)
    if edit.selects == "all":
        assert found == "all"
        return
    wanted = set(edit.selects.split())
    if edit.file:
        wanted |= {"blind", "cat"}  # We cannot see what their children read.
    if edit.file == MODELS:
        wanted.add("documented")  # A doctest relies on all its file.
    # The pool's child imports the test module afresh.
    assert not wanted - {"+"} - found
    assert "+" in wanted or not found - wanted - {"pool"}


INDEPENDENT = {
    name: edit
    for name, edit in (PEER_MISSES | OTHERS).items()
    if name not in ("layout", "removed data", "removed module", "removed test")
}


@settings(max_examples=15)
@given(st.sets(st.sampled_from(sorted(INDEPENDENT)), min_size=2, max_size=5))
def test_edits_together_select_all_that_each_does(shop, choose, names):
    edits = [INDEPENDENT[name] for name in sorted(names)]
    wanted = {test for edit in edits for test in edit.selects.split()} - {"+"}
    assert after(edits, shop, choose) >= wanted


def test_line_ends_and_a_coding_line_select_nothing(shop, choose):
    file = shop.root / "shop/core.py"
    before = file.read_bytes()
    try:
        file.write_bytes(b"# coding: latin-1\r\n# caf\xe9\r\n" + before.replace(b"\n", b"\r\n"))
        assert choose(shop) == set()
    finally:
        file.write_bytes(before)


def test_an_edit_under_no_narrow_rule_selects_all_that_touched_the_module(shop, choose):
    edit = Edit("shop/shapes.py", "class Coin", "minted = mint()\nclass Coin", "")
    assert after([edit], shop, choose) == {"square", "penny"}


def test_definitions_that_pass_only_each_other_select_nothing(shop, choose):
    function = 'def plain():\n    return "plain"\n'
    moves = [
        Edit("shop/core.py", function, "", ""),
        Edit("shop/core.py", "def compute_other", function + "def compute_other", ""),
    ]
    assert after(moves, shop, choose) == set()
