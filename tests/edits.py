"""A project with one test for each way of relying on something, and the edit that breaks each.

The same `TestCase` files serve pytest and unittest.
"""

import re
from dataclasses import dataclass, field

# A smaller one, for tests that record it many times.
CALC = "def add(a, b):\n    return a + b\n\ndef sub(a, b):\n    return a - b\n"
CALC_TESTS = """
    import unittest
    import calc

    class Calc(unittest.TestCase):
        def test_add(self): assert calc.add(1, 2) == 3
        def test_sub(self): assert calc.sub(3, 2) == 1
"""

FILES = {
    "shop/__init__.py": "",
    "shop/conf.py": """
        LIMIT = 3
        UNUSED = 1
        STARRED = 5
        DEFAULT = 7
        DYNAMIC = 8
    """,
    "shop/other.py": "LIMIT = 4\n",
    "shop/starred.py": """
        from shop.conf import *

        def starred():
            return STARRED
    """,
    "shop/core.py": """
        import functools
        import os

        from shop import conf
        from shop.conf import LIMIT

        def plain():
            return "plain"

        def limited():
            return LIMIT

        def with_default(size=conf.DEFAULT, step=1):
            return size * step

        def compute_table():
            return "table"

        def compute_other():
            return "other"

        TABLE = compute_table()
        OTHER = compute_other()
        AT_IMPORT = os.environ.get("SHOP_AT_IMPORT", "unset")

        def rate():
            return "rate"

        @functools.lru_cache
        def cached_rate():
            return rate()

        def in_child():
            return "child"

        def in_thread():
            return "thread"

        def for_class():
            return "class"

        def doubled(function):
            return lambda: function() * 2

        @doubled
        def decorated():
            return 1

        HANDLERS = {}

        def handler(function):
            HANDLERS[function.__name__] = function
            return function

        @handler
        def first_handler():
            pass

        def never_called():
            return 0
    """,
    "shop/lazy.py": """
        BASIC = {"select"}
        EXTRA = {"loop"}

        class Lexer:
            _instance = None

            @classmethod
            def default(cls):
                if cls._instance is None:
                    cls._instance = cls()
                    cls._instance.set_up()
                return cls._instance

            def set_up(self):
                self.words = set()
                self.words |= BASIC
                self.words |= EXTRA

        def load_prices():
            return "prices"

        class Prices:
            def __init__(self):
                self._prices = None

            def get(self):
                if self._prices is None:
                    self._prices = load_prices()
                return self._prices

        PRICES = Prices()
    """,
    "shop/shapes.py": """
        class Shape:
            sides = 0

            def describe(self):
                return self.sides

        class Square(Shape):
            sides = 4

        class Coin:
            def worth(self):
                return 1

        class Penny(Coin):
            pass
    """,
    "shop/late.py": """
        import re

        WORD = re.compile("a")
        VALUE = 1
    """,
    "data/names.txt": "ann\n",
    "data/cases/one.txt": "",
    "tests/__init__.py": "",
    "tests/test_shop.py": """
        import os
        import subprocess
        import sys
        import unittest
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path

        from shop import core, lazy, other, shapes, starred
        from shop.core import TABLE

        class Wide(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.made = core.for_class()

            def test_class_1(self): assert self.made
            def test_class_2(self): assert self.made == "class"

        class Shop(unittest.TestCase):
            def test_plain(self): assert core.plain() == "plain"
            def test_limit(self): assert core.limited() == 3
            def test_other_limit(self): assert other.LIMIT == 4
            def test_starred(self): assert starred.starred() == 5
            def test_default(self): assert core.with_default() == 7
            def test_table(self): assert TABLE == "table"
            def test_other_global(self): assert core.OTHER == "other"
            def test_cached_1(self): assert core.cached_rate()
            def test_cached_2(self): assert core.cached_rate() == "rate"
            def test_lexer_1(self): assert "select" in lazy.Lexer.default().words
            def test_lexer_2(self): assert "loop" in lazy.Lexer.default().words
            def test_prices_1(self): assert lazy.PRICES.get()
            def test_prices_2(self): assert lazy.PRICES.get() == "prices"
            def test_decorated(self): assert core.decorated() == 2
            def test_handlers(self): assert len(core.HANDLERS) == 1
            def test_square(self): assert shapes.Square().describe() == 4
            def test_penny(self): assert shapes.Penny().worth() == 1
            def test_data_1(self): assert Path("data/names.txt").read_text() == "ann\\n"
            def test_data_2(self): assert Path("data/names.txt").read_bytes()
            def test_listing(self): assert os.listdir("data/cases") == ["one.txt"]
            def test_absent(self): assert not Path("local.cfg").exists()
            def test_env(self): assert os.getenv("SHOP_MODE") is None
            def test_env_at_import(self): assert core.AT_IMPORT == "unset"

            def test_late_1(self):
                from shop import late
                assert late.WORD

            def test_late_2(self):
                from shop.late import VALUE
                assert VALUE == 1

            def test_optional(self):
                with self.assertRaises(ImportError):
                    import shop.plugin

            def test_thread(self):
                with ThreadPoolExecutor() as pool:
                    assert pool.submit(core.in_thread).result() == "thread"

            def test_child(self):
                code = "from shop.core import in_child; print(in_child())"
                assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"child"

            @unittest.skipIf(core.OTHER, "not now")
            def test_skipped(self): assert False
    """,
}


@dataclass(frozen=True)
class Edit:
    """`old` is None for a new file, and `new` is None for a removed one."""

    file: str | None
    old: str | None
    new: str | None
    selects: str  # The tests' names, without `test_`.
    env: dict = field(default_factory=dict)

    def apply(self, project):
        """Returns a function that takes the edit back."""
        if self.file is None:
            return lambda: None
        path = project.root / self.file
        if self.old is None:
            project.write(self.file, self.new)
            return path.unlink
        before = path.read_text()
        assert self.old in before
        if self.new is None:
            path.unlink()
        else:
            path.write_text(before.replace(self.old, self.new, 1))
        return lambda: path.write_text(before)


# A child process imports afresh, so it runs whatever `shop.core` runs at import.
PEER_MISSES = {
    "data file": Edit("data/names.txt", "ann", "bob", "data_1 data_2"),
    "subprocess": Edit("shop/core.py", '"child"', '"kid"', "child"),
    "variable": Edit(None, None, None, "env", {"SHOP_MODE": "secret-mode"}),
    "constant": Edit("shop/conf.py", "LIMIT = 3", "LIMIT = 30", "limit"),
    "import time": Edit("shop/core.py", '"table"', '"chair"', "table child"),
    "lru_cache": Edit("shop/core.py", '"rate"', '"price"', "cached_1 cached_2"),
    "wide fixture": Edit("shop/core.py", '"class"', '"group"', "class_1 class_2"),
    "lazy set-up": Edit("shop/lazy.py", "        self.words |= EXTRA\n", "", "lexer_1 lexer_2"),
}
OTHERS = {
    "function": Edit("shop/core.py", '"plain"', '"fancy"', "plain"),
    "layout": Edit("shop/core.py", 'return "plain"', "# Why.\n\n    return (\n'plain')", ""),
    "unused constant": Edit("shop/conf.py", "UNUSED = 1", "UNUSED = 2", ""),
    "namesake": Edit("shop/other.py", "4", "40", "other_limit"),
    "star import": Edit("shop/conf.py", "STARRED = 5", "STARRED = 50", "starred"),
    "default": Edit("shop/core.py", "step=1", "step=20", "default child"),
    "constant in a default": Edit("shop/conf.py", "DEFAULT = 7", "DEFAULT = 70", "default"),
    "skip condition": Edit("shop/core.py", '"other"', '""', "other_global skipped child"),
    "thread": Edit("shop/core.py", '"thread"', '"yarn"', "thread"),
    "lazy instance": Edit("shop/lazy.py", '"prices"', '"costs"', "prices_1 prices_2"),
    "lazy constant": Edit("shop/lazy.py", '{"loop"}', "{0}", "lexer_1 lexer_2"),
    "decorator": Edit("shop/core.py", "@doubled\n", "", "decorated child +"),
    "registry": Edit("shop/core.py", "def never_", "@handler\ndef never_", "handlers child +"),
    "class attribute": Edit("shop/shapes.py", "sides = 4", "sides = 40", "square"),
    "override": Edit("shop/shapes.py", "pass", "def worth(self): return 2", "penny"),
    "listing": Edit("data/cases/two.txt", None, "", "listing"),
    "absent file": Edit("local.cfg", None, "", "absent"),
    "removed data": Edit("data/names.txt", "", None, "data_1 data_2"),
    "variable at import": Edit(None, None, None, "env_at_import child", {"SHOP_AT_IMPORT": "x"}),
    "late import fails": Edit("shop/late.py", '"a"', '"(a"', "late_1 late_2"),
    "does not parse": Edit("shop/late.py", "VALUE = 1", "VALUE = (", "late_1 late_2"),
    "removed module": Edit("shop/late.py", "", None, "late_1 late_2"),
    "added module": Edit("shop/plugin.py", None, "", "optional"),
    "unrelated module": Edit("shop/unrelated.py", None, "LIMIT = 1", ""),
    "new test": Edit(
        "tests/test_shop.py",
        "def test_plain",
        "def test_new(self): pass\n    def test_plain",
        "new",
    ),
    "removed test": Edit("tests/test_shop.py", "def test_plain", "# ", ""),
}

RUNNERS = {"pytest": ("-m", "pytest", "-p", "no:cacheprovider"), "unittest": ("-m", "unittest")}


def write_shop(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project


def short_names(ids):
    return {re.split(r"\.|::", each)[-1].removeprefix("test_") for each in ids}


def selected(project, *options, env=None):
    """The short names of the tests that `select` lists."""
    data = project.cli("select", "--json", *options, env=env).data
    assert not data["run_all"], data["run_all_reason"]
    return short_names(test["id"] for test in data["selected"])
