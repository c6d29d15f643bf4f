import pytest

from evidence_files import (
    assert_no_fault,
    by_name,
    documents,
    printed_paths,
    rerun,
    values,
    written_paths,
)

MODULE = '''
def double(n):
    """
    >>> size = 2
    >>> double(size)
    5
    """
    return n * 2

def share(n):
    """
    >>> share(0)
    1
    """
    return 1 / n
'''
SUITE = """
import doctest, {0}
def load_tests(loader, tests, pattern):
    return doctest.DocTestSuite({0})
"""


@pytest.mark.parametrize(
    "command",
    [
        "-m doctest sums.py",
        "-c import~doctest,sums;exit(doctest.testmod(sums).failed>0)",
        "-m unittest test_flat",
        "-m unittest test_package",
        "-m pytest --doctest-modules sums.py",
    ],
)
def test_examples_that_fail_or_raise(project, command):
    project.write("sums.py", MODULE)
    project.write("shop/__init__.py", "")
    project.write("shop/sums.py", MODULE.lstrip() + "from . import sums")
    project.write("test_flat.py", SUITE.format("sums"))
    project.write("test_package.py", SUITE.format("shop.sums"))
    finished = project.python(*(word.replace("~", " ") for word in command.split()))
    assert finished.code == 1
    assert_no_fault(finished)
    assert printed_paths(finished) == written_paths(project)
    wrong, raised = by_name(documents(project)).values()
    assert (wrong["frames"][0]["line"], wrong["frames"][0]["source"]) == (4, "double(size)")
    assert values(wrong) == {"size": "2"}
    assert wrong["comparison"]["left"] == {"value": "'4'"}
    assert (raised["exception"]["class"], values(raised)) == ("ZeroDivisionError", {"n": "0"})
    assert raised["fingerprint"] in [each["fingerprint"] for each in rerun(project, raised)]


def test_a_text_file(project):
    project.write("guide.txt", "Some prose.\n\n>>> total = 1\n>>> total\n2\n")
    project.python("-m", "doctest", "guide.txt")
    (document,) = documents(project)
    assert document["exception"]["backtrace"] == ["guide.txt:4 in guide.txt"]
    assert values(rerun(project, document)[0]) == {"total": "1"}
