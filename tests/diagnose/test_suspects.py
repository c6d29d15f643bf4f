"""`show` ranks suspects, and joins the failures that share them."""

import pytest

SHOP = """
    import json

    RATE = 2

    def tidy(text):
        return text.strip()

    def price(item):
        return len(tidy(item)) * 10

    def total(items):
        return sum(price(item) for item in items)

    def shipping(weight):
        return weight * RATE

    def label(name):
        return tidy(name).title()

    def currency():
        with open("shop.json") as file:
            return json.load(file)["currency"]
"""
TESTS = """
    import unittest
    from shop import *

    class Shop(unittest.TestCase):
        def test_one(self): self.assertEqual(price("tea"), 30)
        def test_many(self): self.assertTrue(total(["tea", "jam"]) == 60)
        def test_none(self): self.assertEqual(total([]), 0)
        def test_post(self): self.assertEqual(shipping(3), 6)
        def test_name(self): self.assertEqual(label(" ann "), "Ann")
        def test_blank(self): self.assertEqual(tidy(" "), "")
        def test_trims(self): self.assertEqual(tidy(" a"), "a")
        def test_keeps(self): self.assertEqual(tidy("a b"), "a b")
        def test_empty(self): self.assertEqual(tidy(""), "")
        def test_tab(self): self.assertEqual(tidy("\\t"), "")
        def test_line(self): self.assertEqual(tidy("\\n"), "")
        def test_money(self): self.assertEqual(currency(), "EUR")
"""


@pytest.fixture
def shop(project):
    project.write("shop.py", SHOP)
    project.write("shop.json", '{"currency": "EUR"}')
    project.write("test_shop.py", TESTS)
    return project


def red_run(shop, *edits):
    source = SHOP
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    shop.write("shop.py", source)
    assert shop.unittest(IMPACT=1, env={"PYTHONDONTWRITEBYTECODE": "1"}).code == 1
    return shop.cli("show", "--json").data


def names(suspects):
    return [each["function"] or each["path"] for each in suspects]


def test_different_assertions_with_one_suspect_are_one_cause(shop):
    data = red_run(shop, ("* 10", "* 11"))
    (group,) = data["groups"]
    assert group["count"] == len(group["failures"]) == 2
    best = data["suspects"][0]
    assert (best["path"], best["function"], best["line"]) == ("shop.py", "price", 8)
    assert best["reasons"] == ["run by 2 of 2 failing and 0 of 10 passing tests"]
    text = shop.cli("show").out
    assert "2 failures, 1 cause" in text and "1. price  shop.py:8" in text
    assert text.endswith("next: bulldogger why 1\n")

    (shop.output / "impact.sqlite").write_bytes(b"damaged" * 1000)
    data = shop.cli("show", "--json").data
    assert len(data["groups"]) == 2 and data["suspects"] == []


def test_two_faults_stay_two_causes_though_both_tests_run_a_helper(shop):
    data = red_run(shop, ("* 10", "* 11"), (".title()", ".upper()"))
    assert [names(group["suspects"])[0] for group in data["groups"]] == ["price", "label"]
    assert names(data["suspects"])[:2] == ["price", "label"]


def test_a_common_caller_does_not_join_exceptions_from_different_functions(project):
    project.write(
        "calc.py",
        """
        def divide(n): return 1 / n
        def first(n): return [][n]
        def apply(name): return globals()[name](0)
        """,
    )
    project.write(
        "test_calc.py",
        """
        import unittest, calc
        class Calc(unittest.TestCase):
            def test_a(self): calc.apply("divide")
            def test_b(self): calc.apply("divide")
            def test_c(self): calc.apply("first")
        """,
    )
    project.unittest(IMPACT=1)
    groups = project.cli("show", "--json").data["groups"]
    assert [names(group["suspects"])[0] for group in groups] == ["divide", "first"]


def test_many_faults_are_not_joined_by_a_function_that_every_test_runs(project):
    functions = (f"def f{n}(): return base() + {n}" for n in range(200))
    tests = (f"    def test_{n}(self): assert f{n}() == {n + (n < 19)}" for n in range(200))
    project.write("calc.py", "\n".join(["def base(): return 0", *functions]))
    heading = ["from calc import *", "import unittest", "class Calc(unittest.TestCase):"]
    project.write("test_calc.py", "\n".join([*heading, *tests]))
    project.unittest(IMPACT=1)
    assert len(project.cli("show", "--json").data["groups"]) == 19


def test_a_change_outweighs_the_other_signs_and_may_be_a_constant_or_a_file(shop):
    assert shop.unittest(IMPACT=1, env={"PYTHONDONTWRITEBYTECODE": "1"}).code == 0
    shop.write("shop.json", '{"currency": "USD"}')
    harmless = ("return sum(", "return 0 + sum(")
    data = red_run(shop, ("RATE = 2", "RATE = 3"), ("strip()", "lstrip()"), harmless)
    best = [group["suspects"][0] for group in data["groups"]]
    assert sorted(names(best)) == ["RATE", "shop.json", "tidy"]
    assert {each["reasons"][0] for each in best} == {"changed since the test last passed"}


def test_without_history_git_tells_what_changed(shop):
    git = ("git", "-c", "user.name=t", "-c", "user.email=t@example.invalid")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        assert shop.run(*git, *words).code == 0
    best = red_run(shop, ("strip()", "lstrip()"))["suspects"][0]
    assert (best["function"], best["reasons"][0]) == ("tidy", "changed since the last commit")


def test_a_red_run_that_records_nothing_is_judged_by_the_last_that_did(shop):
    assert shop.unittest(IMPACT=1, env={"PYTHONDONTWRITEBYTECODE": "1"}).code == 0
    shop.write("shop.py", SHOP.replace("strip()", "lstrip()"))
    assert shop.unittest().code == 1
    best = shop.cli("show", "--json").data["suspects"][0]
    assert (best["function"], best["reasons"][0]) == ("tidy", "changed since the test last passed")
