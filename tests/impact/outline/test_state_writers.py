"""Which functions are taken to leave a result behind for later tests."""

import pytest

from bulldogger.impact.outline.build import outline_of

LAZY = "class A:\n def f(self):\n  if self.x is None: self.x = load()"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(): return load()", {}),
        ("def f():\n found = {}\n found[1] = load()", {}),
        ("@functools.cache\ndef f(): return load()", {"f": "cached"}),
        ("def f(): return load()\ng = lru_cache()(f)", {"f": "cached"}),
        ("def f():\n global x\n x = load()", {"f": "shared"}),
        ("seen = {}\ndef f(): seen[1] = load()", {"f": "shared"}),
        ("seen = {}\ndef test_f(): seen[1] = load()", {}),
        ("def f(memo={}): memo[1] = load()", {"f": "shared"}),
        ("class A: n = 0\ndef f(): A.n += 1", {}),
        ("import Order\ndef f(): Order.objects.get_or_create()", {}),
        ("import Context\ndef f(): return Context.configure()", {}),
        ("import Context\ndef f(): Context.configure()", {"f": "shared"}),
        ("def f(): return load()\ng = lazy(f, str)", {}),
        (LAZY, {"A.f": "instance"}),
        (LAZY.replace("def f", "def __init__"), {}),
        ("def f():\n def g():\n  nonlocal x\n  x = x or load()", {"f.<locals>.g": "closure"}),
    ],
)
def test_state_writers(source, expected):
    assert outline_of("a.py", source.encode()).writers() == expected
