"""From a suspect down to the call, the pass and the statement at fault."""

import sys

import pytest

LIBRARY = """
    def width(text):
        return len(text) + 2

    def pad(text):
        def check(size):
            return size < 90
        return " " * width(text) if check(len(text)) else ""

    def layout(words):
        out = []
        for word in words:
            if not word:
                continue
            out.append(pad(word))
        return [len(each) for each in out]

    def connect(**options):
        return len(options)

    def login():
        def fails(size):
            return 1 / size
        size = connect(
            password=(
                "hunter2-wrapped"
            ),
        )
        if not size:
            return {
                "api_key":
                    "hunter2-unused",
            }
        return fails(size - 1)

    def many():
        sizes = [width(str(n)) for n in range(40)] + [connect()]
        return sum(sizes)

    STORE = {"smtp_password": "Zq81-from-store"}

    def get_setting(name):
        return "-".join(["Zq81", "computed"])

    def mail(kind):
        match kind:
            case (1 |
                  2) if kind:
                return width(get_setting("db_password"))
"""
TESTS = """
    import unittest
    from library import *

    class Cases(unittest.TestCase):
        def test_layout(self):
            self.assertEqual(layout([""] * 4 + ["abc"] + [""] * 7), [6])
            self.assertEqual(layout(["abcd"]), [8])
        def test_mail(self): self.assertEqual(mail(2), 0)
        def test_login(self): login()
        def test_many(self): self.assertEqual(many(), 0)
"""


@pytest.fixture(scope="module")
def red(module_project):
    module_project.write("library.py", LIBRARY)
    module_project.write("test_it.py", TESTS)
    module_project.cli("run", "--", sys.executable, "-m", "unittest")
    return module_project


def test_a_pass_that_runs_a_new_line_is_kept_with_its_calls(red):
    red.cli("why", "test_layout")
    text = red.cli("lines", "layout#1").out
    assert "3 of 12 passes folded; pass 5:" in text and "6 of 12 passes folded; the last:" in text
    assert "> pad#1 -> '     '" in text
    text = red.cli("eval", "pad#1", "--line", "7", "text += 'x'").out
    assert "fails in another way" in text
    assert "CODE ran once, and not in 1 other call of pad." in text


def test_an_id_that_lines_printed_can_be_followed(red):
    red.cli("why", "test_many")
    assert red.cli("lines", "width#7", "--json").data["code"] == "no_such_call"
    step = red.cli("lines", "many#1", "--json").data["steps"][0]
    assert (step["calls"][-1]["id"], step["calls_omitted"]) == ("library.py:connect#1", 30)
    assert red.cli("lines", "width#7", "--json").data["args"] == {"text": {"value": "'6'"}}
    assert (
        red.cli("eval", "width#7", "--line", "2", "text", "--json").data["value"]["value"] == "'6'"
    )


def test_a_statement_of_several_lines_keeps_its_secret(red):
    red.cli("why", "test_login")
    text = red.cli("lines", "login#1").out
    assert "password=(" in text and "hunter2" not in text
    assert "> login.<locals>.fails#1 raised ZeroDivisionError" in text


def test_a_secret_is_known_by_the_name_that_it_is_asked_for_by(red):
    texts = [
        red.cli("why", "test_mail").out,
        red.cli("lines", "mail#1").out,
        red.cli("eval", "mail#1", "--line", "48", "print(STORE['smtp_password'])").out,
    ]
    for text in texts:
        assert "[REDACTED]" in text and "Zq81" not in text
    assert texts[1].count("case (1 |") == 1


def test_a_nested_suspect_has_its_own_line(red):
    assert "login.<locals>.fails  library.py:21\n" in red.cli("show").out
