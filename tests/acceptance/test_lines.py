"""`lines` and `eval` follow one call, alike on every Python."""

import pytest

LIBRARY = """
    import contextlib, os

    class Till:
        def __init__(self):
            self.rows = []

        def total(self, prices):
            total = 0
            for price in prices:
                if price < 0:
                    continue
                total += max(
                    price,
                    0,
                )
            with contextlib.suppress(KeyError):
                self.rows.append(total)
                {}["missing"]
            while True:
                total -= 1
                if total % 5 == 0:
                    break
            return total

    def ring(prices):
        if os.path.exists("detour"):
            Till().total([])
        return Till().total(prices)
"""
TEST = """
    import unittest
    from library import ring

    class Cases(unittest.TestCase):
        def test_total(self):
            self.assertEqual(ring(range(1, 101)), 5050)
"""
FOLLOWED = """\
library.py:Till.total#1
  self = Till(rows=[])
  prices = range(1, 101)
    8  total = 0
         | total = 0
    9  for price in prices:
         | price = 1
   10      if price < 0:
   12      total += max(
               price,
               0,
           )
             | total = 1
       … 98 of 100 passes folded; the last:
    9  for price in prices:  (visit 100)
         | price = 100
   10      if price < 0:  (visit 100)
   12      total += max(  (visit 100)
               price,
               0,
           )
             | total = 5050
   16  with contextlib.suppress(KeyError):
   17      self.rows.append(total)
             | self.rows = [5050]
   18      {}["missing"]
             | raised KeyError: missing
   19  while True:
   20      total -= 1
             | total = 5049
   21      if total % 5 == 0:
       … 3 of 5 passes folded; the last:
   19  while True:  (visit 5)
   20      total -= 1  (visit 5)
             | total = 5045
   21      if total % 5 == 0:  (visit 5)
   22          break
   23  return total
The call returned 5045
next: bulldogger eval 'library.py:Till.total#1' --line 23 CODE
"""


@pytest.fixture(scope="module")
def asked(module_project):
    module_project.write("library.py", LIBRARY)
    module_project.write("test_it.py", TEST)
    module_project.unittest()
    assert "Till.total#1" in module_project.cli("why").out
    return module_project


def evaluate(project, code, line, visit=1):
    return project.cli("eval", "total#1", "--line", line, "--visit", visit, code, "--json").data


def test_lines_show_what_changed_and_fold_loops(asked):
    assert asked.cli("lines", "library.py:Till.total#1").out == FOLLOWED


def test_an_expression_sees_the_frame_at_that_visit(asked):
    data = evaluate(asked, "[total + price for _ in 'a']", 12, visit=4)
    assert (data["value"], data["outcome"]) == ({"value": "[10]"}, "reproduced")


def test_a_statement_can_mend_the_test(asked):
    data = evaluate(asked, "total += 5", 23)
    assert (data["changed"], data["outcome"]) == ({"total": {"value": "5050"}}, "passed")


def test_code_that_cannot_run_says_why(asked):
    assert evaluate(asked, "missing", 8)["error"].startswith("NameError")
    assert evaluate(asked, "raise GeneratorExit", 8)["error"] == "GeneratorExit"
    assert evaluate(asked, "raise KeyboardInterrupt", 8)["error"] == "KeyboardInterrupt"
    assert evaluate(asked, "return 1", 8)["code"] == "bad_code"
    assert evaluate(asked, "1", 11)["code"] == "not_reached"


def test_another_path_or_changed_code_is_refused(asked):
    detour = asked.write("detour", "")
    assert evaluate(asked, "open('ran', 'w')", 8)["code"] == "other_path"
    assert not (asked.root / "ran").exists()
    detour.unlink()
    asked.write("library.py", LIBRARY + "    # Edited.\n")
    assert asked.cli("lines", "total#1", "--json").data["code"] == "code_changed"
    asked.write("library.py", LIBRARY)


def test_the_variable_alone_makes_no_request(asked):
    done = asked.unittest(RERUN="token", OUTPUT_DIR="elsewhere")
    assert done.code == 1 and "5045 != 5050" in done.err and "could not" not in done.err
