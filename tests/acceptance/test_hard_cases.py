"""Awkward values and secrets, under both runners. The right results are model-labelled."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest

from evidence_files import assert_no_fault, by_name, documents, values, written_text
from sandbox import CASES, Sandbox

AT_RAISE = sys.version_info >= (3, 12)


@pytest.fixture(scope="module", params=["unittest", "pytest"])
def run(request, tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("cases").resolve())
    shutil.copytree(CASES / "failures", project.root, dirs_exist_ok=True)
    finished = getattr(project, request.param)("hostile_values.py", "secret_cases.py")
    found = by_name(documents(project))
    return SimpleNamespace(project=project, finished=finished, found=found)


def test_every_case_is_reported_and_nothing_is_disturbed(run):
    assert run.finished.code == 1
    assert len(run.found) == 59
    assert not [line for line in run.finished.err.splitlines() if line.startswith("CASE-EFFECT")]
    assert_no_fault(run.finished)
    for document in run.found.values():
        text = json.dumps(document)
        assert len(text) < 30_000
        assert ("mark:canary" in text) == ("hostile" in document["test"]["file"])


def test_awkward_values_read_right(run):
    expected = {
        "repr_raises": {"broken": "ReprRaises(error_type=<class 'RuntimeError'>)"},
        "repr_exits": {"broken": "ReprRaises(error_type=<class 'SystemExit'>)"},
        "repr_sleeps": {"slow": "<ReprSleeps>"},
        "repr_loops_forever": {"ring": "Ring(next=Ring(<cycle>))"},
        "cyclic_containers": {"parent": "{'children': [{<cycle>}, [<cycle>]]}"},
        "huge_list": {"rows": "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, … (10000000 items)]"},
        "huge_int": {
            "number": "<int of about 10001 digits, 33220 bits>",
            "just_over_64_bits": "18446744073709551616",
        },
        "lone_surrogates": {"name": r"'caf\udce9.txt'", "sizes": r"{'caf\udce9.txt': '\ud83d'}"},
        "nan_and_odd_keys": {
            "limits": "[inf, -inf, -0.0]",
            "table": "{nan: 'a', (1, 2): 'b', None: 'c', 1: 'd', '1': 'e'}",
        },
        "iterators_not_consumed": {"cursor": "<list_iterator>", "stream": "<StringIO>"},
        "lying_proxy": {"proxy": "<LazyProxy>"},
        "mock_spec_dict": {"plain": "Mock(spec=<class 'dict'>)"},
        "container_subclasses": {"table": "LoadingDict({'a': 1})", "rows": "LoadingList([1, 2])"},
    }
    for case, wanted in expected.items():
        shown = values(run.found[f"test_{case}"])
        assert {name: shown[name] for name in wanted} == wanted
    message = run.found["test_lone_surrogates"]["exception"]["message"]
    assert message == r"cannot read caf\udce9.txt"


def test_cuts_are_marked(run):
    for case, name, length in [
        ("huge_list", "rows", 10_000_000),
        ("huge_str", "text", 100_000_000),
        ("huge_bytes", "blob", 100_000_000),
        ("deeply_nested_list", "tree", 1),
        ("shared_references", "tree", 2),
    ]:
        entry = run.found[f"test_{case}"]["frames"][0]["locals"][name]
        assert (entry["truncated"], entry["original_length"]) == (True, length)
        assert "…" in entry["value"] and len(entry["value"]) <= 200


def test_awkward_frames_and_exceptions(run):
    half = run.found["test_half_initialised_self"]
    assert (half["frames"][0]["self"], values(half)["balance"]) == ("Account(owner='ann')", "-1")

    deep = run.found["test_deep_recursion"]
    assert values(deep)["inner"] == "'mark:inner'"
    assert deep["frames"][-1]["label"] == "HostileValues.test_deep_recursion"
    assert len(deep["frames"]) + deep["frames_omitted"] == 902

    unprintable = run.found["test_exception_str_raises"]["exception"]
    assert (unprintable["class"], unprintable["message"]) == ("Unprintable", "first argument")

    (cause,) = run.found["test_cause_cycle"]["causes"]
    assert (cause["relation"], values(cause)["inner"]) == ("cause", "'mark:inner'")

    members = run.found["test_exception_group"]["causes"]
    shape = [(each["exception"]["class"], each["of"]) for each in members]
    assert shape == [("OSError", None), ("ExceptionGroup", None), ("KeyError", 1)]
    assert values(members[0])["inner"] == values(members[2])["inner"] == "'mark:inner'"

    assert run.found["test_time_mocked"]["captured_at"] > "2025"


@pytest.mark.parametrize(
    "case, name", [("rebound_by_finally", "state"), ("emptied_by_with", "rows")]
)
def test_values_are_those_at_the_raise_or_marked(run, case, name):
    document = run.found[f"test_{case}"]
    assert document["frames"][0]["locals_at"] == ("raise" if AT_RAISE else "unwind")
    assert ("mark:at-raise" in values(document)[name]) == AT_RAISE


def test_no_secret_is_written(run):
    text = written_text(run.project)
    assert "S3CR3T" not in text and "eyJzdWIiOiI0MiJ9" not in text


READABLE = {
    "named_local": ["password"],
    "camel_case_name": ["clientSecret"],
    "nested_dict_key": ["db.invalid"],
    "dataclass_field": ["db.invalid"],
    "plain_attribute": ["Client(host='db.invalid'"],
    "custom_repr": ["Connection("],
    "namedtuple_field": ["'ann'"],
    "header_pairs": ["text/plain"],
    "url_userinfo": ["//ann:", "@db.invalid/shop"],
    "url_query": ["page=2"],
    "dsn_keywords": ["dbname=shop"],
    "aliased": ["password", "value"],
    "environ_copy": ["LANG", "DEPLOY_TOKEN"],
    "kwargs": ["'retries': 3"],
    "argv": ["'dbtool', '--user', 'ann', '--password'"],
    "bearer_header": ["Authorization"],
    "jwt": ["value"],
    "pem_block": ["text"],
    "bytes_body": ['"ann"'],
    **dict.fromkeys(["key_loop_variable", "author", "keyword", "bypass"], ("V1S1BLE",)),
    **dict.fromkeys(["tokens_from_lexer", "token_from_lexer"], ("V1S1BLE",)),
    **dict.fromkeys(["passed", "session_count"], ("7654321",)),
}


def test_what_is_no_secret_stays_readable(run):
    for case, pieces in READABLE.items():
        shown = " ".join(f"{k} {v}" for k, v in values(run.found[f"test_{case}"]).items())
        assert all(piece in shown for piece in pieces), shown
    message = run.found["test_exception_message"]["exception"]["message"]
    assert message == "could not sign in ann with [REDACTED]"
