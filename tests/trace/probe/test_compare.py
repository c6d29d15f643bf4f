import json

import pytest

import bulldogger
from sandbox import Sandbox

BASE = {
    "function": "def f(x): return x > 1",
    "caller": "main",
    "values": "[1, 2, 3]",
    "padding": "",
}
VARIANTS = {
    "base": {},
    "moved": {"padding": "\n\n"},
    "reordered": {"values": "[3, 1, 2]"},
    "more": {"values": "[1, 2, 3, 4]"},
    "negated": {"function": "def f(x): return x < 3"},
    "none": {"function": "def f(x): return x > 1 or None"},
    "raises": {"function": "def f(x): return 1 // (3 - x) > 0"},
    "default": {"function": "def f(x=0): return x > 1"},
    "renamed": {"caller": "other"},
    "sets": {"function": "def f(x): pass", "values": "[[{0, 8, (1, '}')}], '<A at 0x7f001000>']"},
    "same": {"function": "def f(x): pass", "values": "[[{8, 0, (1, '}')}], '<A at 0x7f002a10>']"},
}
PROGRAM = """
    import json, pathlib, runpy, shutil, bulldogger

    for name, parts in json.loads(pathlib.Path("variants.json").read_text()).items():
        pathlib.Path("shop.py").write_text(
            "{padding}{function}\\n"
            "def {caller}(x):\\n"
            "    with __import__('contextlib').suppress(ZeroDivisionError): f(x)\\n"
            "for x in {values}: {caller}(x)".format(**parts)
        )
        with bulldogger.probe("shop:f") as probe:
            runpy.run_path("shop.py", run_name="shop")
        shutil.copy(probe.path, name)
"""


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("compare").resolve())
    project.write("variants.json", json.dumps({k: BASE | v for k, v in VARIANTS.items()}))
    project.write("program.py", PROGRAM)
    assert project.python("program.py", ENABLE=0).text == ""
    return project


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        ("base", "moved", ""),
        ("base", "reordered", ""),
        ("sets", "same", ""),
        ("base", "more", "calls callers params.x.classes returns.classes"),
        ("base", "negated", "returns.samples"),
        ("base", "none", "returns.classes returns.nil_count returns.samples"),
        ("base", "raises", "raised_exits raised returns.classes"),
        ("base", "default", "parameters"),
        ("base", "renamed", "callers"),
    ],
)
def test_what_counts_as_a_difference(probed, before, after, fields):
    comparison = bulldogger.probe_compare(probed.root / before, probed.root / after)
    assert [each["field"] for each in comparison["differences"]] == fields.split()
    assert comparison["identical"] is not bool(fields)


def test_the_command_exits_1_when_they_differ(probed):
    resaved = b"\xef\xbb\xbf" + (probed.root / "moved").read_bytes().replace(b"\n", b"\r\n")
    (probed.root / "resaved").write_bytes(resaved)
    same, different = (probed.cli("compare", "base", name) for name in ("resaved", "negated"))
    assert (same.code, same.out) == (0, "Identical\n")
    assert different.code == 1
    assert different.out.endswith("shop:f\n  returns.samples: False, True -> True, False\n")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a probe file"),
        ('{"kind": "failure"}', "not a probe file"),
        ('{"kind": "probe", "schema_version": 2}', "newer bulldogger"),
        ('{"kind": "probe", "methods": {"a:b": {"calls": "1"}}}', "its `methods` is malformed"),
    ],
)
def test_a_bad_file_is_named(probed, tmp_path, text, reason):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(bulldogger.UserError, match=reason):
        bulldogger.probe_compare(probed.root / "base", tmp_path / "bad")
