"""Which handlers may change a value between a raise and its report."""

import sys

import pytest

from bulldogger.monitor.handlers import Handler, classify, handlers_on_way_out


def handlers_met(body):
    """The kinds of the handlers around `fail()`, innermost first."""
    lines = ["def f(self, items):", *(f"    {line}" for line in body.split("\n"))]
    module = compile("\n".join(lines), "case.py", "exec")
    code = next(each for each in module.co_consts if type(each) is type(module))
    number = next(number for number, line in enumerate(lines, 1) if "fail()" in line)
    offset = next(
        position * 2
        for position, (line, _, start, end) in enumerate(code.co_positions())
        if line == number and lines[line - 1][start:end] == "fail()"
    )
    return [
        classify(code, handler, lambda path, number: lines[number - 1])
        for handler in handlers_on_way_out(code, offset)
    ]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("try: fail()\nfinally: items.clear()", Handler.PASSES_ON),
        ("try: fail()\nexcept OSError: pass", Handler.IDLE),
        ("try: fail()\nexcept (OSError, self.Error): items.clear()", Handler.IDLE),
        ("try: fail()\nexcept: pass", Handler.IDLE),
        ("try: fail()\nexcept* OSError: pass", Handler.PASSES_ON),  # The rest of a group goes on.
        ("try: fail()\nexcept OSError: raise", Handler.PASSES_ON),
        ("try: fail()\nexcept: raise", Handler.PASSES_ON),
        ("try: fail()\nexcept OSError as error: raise error", Handler.PASSES_ON),
        ("try: fail()\nexcept OSError: raise ValueError('another')", Handler.IDLE),
        ("with open('x'):\n    fail()", Handler.PASSES_ON),
        ("with pytest.raises(OSError):\n    fail()", Handler.IDLE),
        ("with self.assertRaisesRegex(OSError, 'x') as caught:\n    fail()", Handler.IDLE),
        ("with contextlib.suppress(OSError):\n    fail()", Handler.IDLE),
        ("with pytest.raises(OSError), open('x'):\n    fail()", Handler.PASSES_ON),
        ("with never_raises(OSError):\n    fail()", Handler.PASSES_ON),
        ("with self.subTest(n=1):\n    fail()", Handler.SUBTEST),
        ("with subtests.test(n=1):\n    fail()", Handler.SUBTEST),
    ],
)
def test_the_first_handler(body, kind):
    assert handlers_met(body)[0] is kind


def test_code_without_a_handler():
    assert handlers_met("fail()\ntry: pass\nfinally: items.clear()") == []


def test_an_outer_handler_comes_after_an_inner_one():
    kinds = handlers_met("with open('x'):\n    with self.subTest():\n        fail()")
    assert [kind for kind in kinds if kind is not Handler.IDLE] == [
        Handler.SUBTEST,
        Handler.PASSES_ON,
    ]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="a comprehension has its own frame")
def test_an_inlined_comprehension_drops_its_variables():
    assert handlers_met("return [fail() for item in items]")[0] is Handler.PASSES_ON
