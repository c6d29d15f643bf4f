"""The user's patterns, and the parts of configuration files that count."""

import pytest

from bulldogger.impact.select.configuration import RunnerConfig
from bulldogger.impact.select.rules import names


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("tests", True),
        ("./tests/smoke/", True),
        ("tests/smo", False),
        ("tests/smoke/test_a.py::Live", True),
        ("*::test_pay", True),
        ("*::test_pay[eur]", True),
        ("*::test_pay[e]", False),
        ("*::test_pa?", False),
        ("smoke", False),
    ],
)
def test_a_pattern_names_a_test(pattern, expected):
    file = "tests/smoke/test_a.py"
    assert names(pattern, f"{file}::Live::test_pay[eur]", file) is expected


@pytest.mark.parametrize(
    ("name", "old", "new", "differs"),
    [
        ("toy.ini", "[a]\nx = 1", "# Note\n[a]\nx=1", False),
        ("toy.ini", "[a]\nx = 1", "[a]\nx = 2", True),
        ("setup.cfg", "[flake8]\nx = 1", "[flake8]\nx = 2", False),
        ("setup.cfg", "[tool:toy]\nx = 1", "[tool:toy]\nx = 2", True),
        ("pyproject.toml", "[tool.ruff]\nx = 1", "", False),
        ("pyproject.toml", "[tool.toy_plugin]\nx = 1", "", True),
        ("pyproject.toml", "[tool.bulldogger]\nkeep_runs = 1", "", False),
        ("pyproject.toml", "[tool.bulldogger.depends]\na = 'b'", "", True),
        ("pyproject.toml", "[broken", "[still broken", True),
    ],
)
def test_only_what_a_runner_reads_counts(name, old, new, differs):
    settings = RunnerConfig(["toy.ini"], ["toy"]).settings
    assert (settings(name, old.encode()) != settings(name, new.encode())) is differs
