"""select, explain, graph, metrics and merge."""

import json
import re
import shutil
import sys

import jsonschema
import pytest

from sandbox import REPOSITORY, Sandbox

RATES = """
    import functools

    FEE = 2

    def load():
        return 1

    @functools.cache
    def table():
        return load()

    def fee():
        return FEE

    def unused():
        return 0
"""
TESTS = """
    import pytest
    import rates

    def test_first(): assert rates.table()
    def test_later(): assert rates.table() == 1

    @pytest.mark.parametrize("text", ['say "hi"'])
    def test_fee(text): assert rates.fee() == 2
"""
PYTEST = (sys.executable, "-m", "pytest", "-p", "no:cacheprovider")
FIRST, LATER = (f"tests/test_rates.py::test_{name}" for name in ("first", "later"))
FEE = 'tests/test_rates.py::test_fee[say "hi"]'


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("rates").resolve())
    project.write("rates.py", RATES)
    project.write("tests/test_rates.py", TESTS)
    missing = project.cli("select", "--json")
    assert (missing.code, missing.data["run_all"]) == (10, True)
    assert project.cli("run", "--", *PYTEST).code == 0
    return project


@pytest.fixture
def rates(template, project):
    shutil.copytree(template.root, project.root, dirs_exist_ok=True)
    return project


def ids(done):
    return [test["id"] for test in done.data["selected"]]


def test_select_and_explain(rates):
    assert rates.cli("select").code == 20
    rates.write("rates.py", RATES.replace("return 1", "return 11").replace("return 0", "pass"))
    done = rates.cli("select", "--agent", LOG="json")
    assert (done.code, ids(done)) == (0, [FIRST, LATER])
    assert done.data["uncovered"] == [{"path": "rates.py", "function": "unused"}]
    assert [change["name"] for change in done.data["changed"]] == ["load", "unused"]
    assert json.loads(done.err.splitlines()[0])["selected"] == 2
    again = rates.cli("select", "--json", env={"PYTHONHASHSEED": "7"})
    assert json.dumps(again.data) == json.dumps(done.data)
    assert rates.cli("select", "--targets").out.splitlines() == [FIRST, LATER]

    page = (REPOSITORY / "docs/selection.md").read_text(encoding="utf-8")
    assert rates.cli("explain", "test_later").out == re.findall(r"(?s)```text\n(.*?)```", page)[0]
    assert "is not selected" in rates.cli("explain", "TEST_FEE").out
    rates.write("rates.py", RATES)
    stored = rates.cli("explain", LATER, "--selection", done.data["selection_id"], "--json")
    assert stored.data["tests"][0]["chains"][0][-1]["name"] == "load"


@pytest.mark.parametrize(
    ("place", "reach"),
    [
        ("rates.py:load", [FIRST, LATER]),
        ("./rates.py:FEE", [FEE]),
        ("rates.py", [FEE, FIRST, LATER]),
    ],
)
def test_pre_edit(template, place, reach):
    assert ids(template.cli("select", "--pre-edit", place)) == reach


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (("select", "--pre-edit", "rates.py:laod"), "no_such_function"),
        (("select", "--pre-edit", "nowhere.py"), "no_such_file"),
        (("select", "--base=--output=x"), "unknown_revision"),
        (("explain", "test_nothing"), "unknown_test"),
        (("explain", LATER, "--selection", "../last-run"), "unknown_selection"),
        (("merge", "tests"), "not_an_output_folder"),
    ],
)
def test_bad_input(template, words, code):
    done = template.cli(*words, "--json")
    assert (done.code, done.data["code"]) == (2, code)


def test_base_counts_what_the_store_has_already_seen(rates):
    rates.write("rates.py", RATES.replace("FEE = 2", "FEE = 30"))
    commit = (
        "git init -q && git add *.* tests/*.py && git -c user.name=a -c user.email=a@b commit -qm a"
    )
    rates.run("sh", "-ec", commit)
    rates.write("rates.py", RATES)
    assert ids(rates.cli("select", "--base", "HEAD", "--json")) == [FEE]
    done = rates.cli("run", "--select", "--base", "HEAD", "--", *PYTEST)
    assert "1 passed, 2 deselected" in done.out


def test_the_users_rules(rates):
    rates.write("pyproject.toml", '[tool.bulldogger.depends]\n"*test_later" = ["sql/*.sql"]')
    rates.pytest(SELECT=1)
    rates.write("sql/new.sql", "")
    assert ids(rates.cli("select", "--json", MUST_RUN="*::test_fee")) == [FEE, LATER]


def test_graph(template):
    graph = json.loads(template.cli("graph").out)
    schema = json.loads((REPOSITORY / "docs/schemas/graph.schema.json").read_bytes())
    jsonschema.validate(graph, schema)
    names = [node["name"] for node in graph["nodes"]]
    edges = {(names[edge["from"]], edge["kind"], names[edge["to"]]) for edge in graph["edges"]}
    assert {
        (FEE, "holds", "fee"),
        ("fee", "mentions", "FEE"),
        ("table", "ran_once", "load"),
    } <= edges
    dot = template.cli("graph", "test_fee", "--format", "dot").out
    assert dot.startswith("digraph") and r'[say \"hi\"]"' in dot and "test_later" not in dot


def test_metrics(rates):
    (rates.output / "impact.jsonl").write_text("cut sho\n")
    rates.write("rates.py", RATES.replace("return FEE", "return +FEE"))
    rates.cli("select")
    rates.pytest(SELECT=1)
    rates.pytest("-Werror", SELECT=1)
    data = rates.cli("metrics", "--json").data
    assert (data["selection_rate"], data["fallback_rate"]) == (0.6667, 0.5)
    assert "fallback rate         50.0%" in rates.cli("metrics").out
    assert "\nbulldogger_fallback_rate 0.5\n" in rates.cli("metrics", "--format", "prometheus").out


def test_merge(rates, choose):
    """Both shards start from one cache, and each runs a part of what an edit affects."""
    rates.write("rates.py", RATES.replace("return 1", "return 11").replace("FEE = 2", "FEE = +2"))
    for shard, part in (("a", "first or later"), ("b", "fee")):
        shutil.copytree(rates.output, rates.root.parent / shard)
        rates.pytest("-k", part, SELECT=1, OUTPUT_DIR=f"../{shard}")
    (rates.root.parent / "c").mkdir()
    (rates.root.parent / "c/impact.sqlite").write_text("rubbish" * 99)
    done = rates.cli("merge", "../b", "../a", "../c", "--json")
    assert done.data == {"shards": 3, "tests": 3, "evidence_files": 1}
    assert "damaged" in done.envelope["warnings"][0]
    assert choose(rates) == {"later"}
    assert "test_later" in rates.cli("show").out
    rates.write("rates.py", RATES.replace("return 1", "return 11"))
    assert choose(rates) == {"later", 'fee[say "hi"]'}
