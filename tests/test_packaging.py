"""The .pth file comes and goes with every kind of install."""

import shutil
import sys

import pytest

from evidence_files import only
from sandbox import REPOSITORY, Sandbox

UV = (sys.executable, "-m", "uv")


def check(finished):
    assert finished.code == 0, finished.text


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the package, with its sdist and the wheel built from that."""
    copy = Sandbox(tmp_path_factory.mktemp("source"))
    for name in ("pyproject.toml", "README.md", "bulldogger.pth", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy.root)
    shutil.copytree(REPOSITORY / "bulldogger", copy.root / "bulldogger")
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        check(copy.run("git", *command))
    check(copy.run(*UV, "build", "--python", sys.executable, env=shared_cache(copy)))
    return copy


def shared_cache(source):
    return {"UV_CACHE_DIR": str(source.root.parent / "uv-cache")}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "editable", "git"])
def test_install_and_uninstall(source, project, kind):
    what = {
        "wheel": list(source.root.glob("dist/*.whl")),
        "sdist": list(source.root.glob("dist/*.tar.gz")),
        "editable": ["-e", source.root],
        "git": [f"git+{source.root.as_uri()}"],
    }[kind]
    python = project.root / "env" / "bin" / "python"
    check(project.run(sys.executable, "-m", "venv", "--without-pip", "env"))
    check(project.run(*UV, "pip", "install", "--python", python, *what, env=shared_cache(source)))
    project.write(
        "test_it.py", "import unittest\nclass T(unittest.TestCase):\n def test(s): s.fail()"
    )
    project.run(python, "-m", "unittest", ENABLE=1)
    assert only(project)["rerun_args"][0] == str(python)
    check(project.run(python.with_name("bulldogger"), "doctor"))

    check(project.run(*UV, "pip", "uninstall", "--python", python, "bulldogger"))
    assert not list(project.root.glob("env/**/*bulldogger*.pth"))
    assert project.run(python, "-c", "pass", ENABLE=1).text == ""
    doctor = project.cli("doctor", "--python", python)
    assert doctor.code == 1 and "is not installed for" in doctor.out
