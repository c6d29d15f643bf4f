"""Which moves are shown to be harmless."""

import pytest

from bulldogger.impact.outline.build import outline_of
from bulldogger.impact.select.order import moves_between

HARMLESS, ITS_USERS, WIDE = "harmless", "its users", "wide"


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("def f(): g()", "def g(): pass", HARMLESS),
        ("A = 1", "B = [2]", HARMLESS),
        ("import os", "from json import loads", HARMLESS),
        ("A = 1", "A = 2", ITS_USERS),
        ("A = 1", "def f(a=A): pass", ITS_USERS),
        ("from os import path", "from sys import path", ITS_USERS),
        ("def f(): pass", "x = run()", ITS_USERS),
        ("def f(): pass", "if __name__ == '__main__': main()", ITS_USERS),
        ("import shop.a", "import shop.b", WIDE),
        ("class A: pass", "class B: pass", WIDE),
        ("def test_a(): pass", "def test_b(): pass", WIDE),
        ("@fixture\ndef a(): pass", "@fixture\ndef b(): pass", WIDE),
        ("a = one()", "b = two()", WIDE),
    ],
)
def test_a_swap(first, second, result):
    texts = (f"{first}\n{second}", f"{second}\n{first}")
    moves = moves_between(*(outline_of("m.py", text.encode()) for text in texts))
    assert (WIDE if moves.other else ITS_USERS if moves.inert else HARMLESS) == result


def test_a_new_statement_moves_none():
    texts = (b"a = one()\nb = two()", b"a = one()\nc = three()\nb = two()")
    assert moves_between(*(outline_of("m.py", text) for text in texts)) == ([], [], False)
