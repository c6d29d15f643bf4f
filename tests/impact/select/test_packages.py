"""Installed packages: upgrades, edits in place, and the project's own code among them."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from edits import CALC, CALC_TESTS, selected
from sandbox import Sandbox

TESTS = """
    import unittest
    import low
    import high
    class T(unittest.TestCase):
        def test_low(self): low.f()
        def test_high(self): high.g()
        def test_other(self): pass
"""


def install(folder, name, version, source):
    for old in folder.glob(f"{name}-*"):
        shutil.rmtree(old)
    (metadata := folder / f"{name}-{version}.dist-info").mkdir(parents=True)
    (folder / f"{name}.py").write_bytes(data := source.encode())
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    (metadata / "RECORD").write_text(f"{name}.py,sha256={digest},{len(data)}\n")


def environment(project, name):
    folder = project.root.parent / name / "site-packages"
    install(folder, "low", "1.0", "def f(): pass")
    install(folder, "high", "1.0", "def g():\n    import low")
    install(folder, "idle", "1.0", "")
    return folder


@pytest.fixture
def packages(project):
    project.write("test_it.py", TESTS)
    folder = environment(project, "env")
    assert project.unittest(IMPACT=1, env={"PYTHONPATH": str(folder)}).code == 0
    return folder


def select(project, folder):
    return project.cli("select", "--json", env={"PYTHONPATH": str(folder)}).data


def test_an_upgrade_selects_the_tests_that_can_reach_it(project, packages):
    install(packages, "idle", "2.0", "X = 1")
    assert select(project, packages)["selected"] == []
    install(packages, "low", "2.0", "def f(): 1 / 0")
    data = select(project, packages)
    assert data["targets"] == ["test_it.T.test_high", "test_it.T.test_low"]
    assert data["selected"][1]["reasons"][0].startswith("package low changed from 1.0 to 2.0")
    assert data["changed"][0]["detail"] == "changed from 1.0 to 2.0"
    project.unittest(SELECT=1, env={"PYTHONPATH": str(packages)})
    suspect = project.cli("show", "--json").data["suspects"][0]
    assert suspect["function"] == "low" and "from 1.0 to 2.0" in suspect["reasons"][0]


def test_an_edit_in_place_counts_and_a_new_time_does_not(project, packages):
    os.utime(packages / "high.py", (2e9, 2e9))
    assert select(project, packages)["selected"] == []
    (packages / "high.py").write_text("def g():\n    import sys")
    os.utime(packages / "high.py", (2e9, 2e9))
    assert select(project, packages)["targets"] == ["test_it.T.test_high"]


def test_a_new_package_runs_everything(project, packages):
    install(packages, "plugin", "1.0", "")
    assert select(project, packages)["run_all_reason"] == "the installed packages changed (plugin)"


def test_an_installed_copy_is_the_project(project):
    folder = project.root / ".tox/py/lib/site-packages"
    env = {"PYTHONPATH": str(folder)}
    project.write("test_calc.py", CALC_TESTS)

    def build(version, source):
        project.write("src/calc.py", source)
        install(folder, "calc", version, source)
        return project.unittest(SELECT=1, env=env)

    assert build("1.dev1", CALC).code == 0
    assert "skipped 1 of 2" in build("1.dev2", CALC.replace("a + b", "0")).err
    for command in ("show", "why"):
        suspect = project.cli(command, "--json", env=env).data["suspects"][0]
        assert (suspect["path"], suspect["function"]) == ("src/calc.py", "add")
    assert build("1.dev3", CALC + "\n").code == 0
    install(folder, "calc", "1.dev3", CALC.replace("a - b", "0"))  # No longer a copy.
    assert project.unittest(SELECT=1, env=env).code == 1


def git(folder, *words):
    settings = ("user.name=a", "user.email=a@example.com", "protocol.file.allow=always")
    options = [word for each in settings for word in ("-c", each)]
    subprocess.run(["git", *options, *words], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "All")


def test_a_sibling_in_a_monorepo_is_the_project(tmp_path):
    api = Sandbox(tmp_path.resolve() / "mono/api")
    api.write("test_calc.py", CALC_TESTS)
    source = api.write("../core/calc.py", CALC)
    commit(api.root.parent)
    env = {"PYTHONPATH": str(source.parent)}
    api.unittest(IMPACT=1, env=env)
    source.write_text(CALC.replace("a + b", "0"))
    assert selected(api, env=env) == {"add"}
    api.unittest(SELECT=1, env=env)
    suspect = api.cli("why", "--json", env=env).data["suspects"][0]
    assert (suspect["path"], suspect["function"]) == ("../core/calc.py", "add")
    source.write_text(CALC.replace("a - b", "-b + a"))
    api.unittest(SELECT=1, env=env)
    assert selected(api, env=env) == set()
    assert selected(api, "--base", "HEAD", env=env) == {"sub"}


def test_base_looks_into_a_submodule(project):
    project.write("../origin/__init__.py", CALC)
    commit(project.root.parent / "origin")
    project.write("test_calc.py", CALC_TESTS)
    git(project.root, "init")
    git(project.root, "submodule", "add", "../origin", "calc")
    commit(project.root)
    project.write("calc/__init__.py", CALC.replace("a + b", "b + a"))
    project.unittest(IMPACT=1)
    assert selected(project, "--base", "HEAD") == {"add"}
    commit(project.root / "calc")
    commit(project.root)
    assert selected(project, "--base", "HEAD") == set()
    assert selected(project, "--base", "HEAD~") == {"add"}


def test_an_environment_that_is_made_anew_selects_nothing(project):
    """As under `uv run --with`, whose variables hold the new path too."""
    project.write("test_it.py", TESTS + "    import os; PATH = os.getenv('PATH'); assert PATH")
    for name in ("first", "second"):
        venv = project.root.parent / name
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (folder,) = venv.glob("lib/*/site-packages")
        shutil.copytree(environment(project, name + "-more"), folder, dirs_exist_ok=True)
        ours = next(each for each in sys.path if each.endswith("site-packages"))
        (folder / "overlay.pth").write_text(f"import site; site.addsitedir({ours!r})")
        env = {"PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}"}
        done = project.run(venv / "bin/python", "-m", "unittest", env=env, SELECT=1)
    assert "skipped 3 of 3" in done.err


@pytest.mark.parametrize(("place", "code"), [(".tox/py", 0), (".nox/tests", 0), ("other/py", 2)])
def test_why_reruns_in_an_environment_of_tox_or_nox_and_in_no_other(calc, place, code):
    venv = calc.root / place
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    ours = next(each for each in sys.path if each.endswith("site-packages"))
    (folder,) = venv.glob("lib/*/site-packages")
    (folder / "overlay.pth").write_text(f"import site; site.addsitedir({ours!r})")
    calc.write("calc.py", CALC.replace("a + b", "0"))
    assert calc.run(venv / "bin/python", "-m", "unittest", ENABLE=1).code == 1
    assert calc.cli("why", "--json").code == code
