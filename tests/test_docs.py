"""The docs' examples work as written."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import bulldogger
from bulldogger.cli import COMMANDS
from bulldogger.project.settings import VARIABLES
from evidence_files import only
from sandbox import REPOSITORY, Sandbox

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def test_the_readme_example_and_the_jq_recipes(project):
    shutil.copytree(REPOSITORY / "docs/example", project.root / "docs/example")
    (project.root / ".venv").symlink_to(sys.prefix)  # In place of the command's own set-up.
    command = blocks("README.md", "sh")[0].split(" && ")[-1]
    assert blocks("README.md", "text")[0] in project.run("sh", "-c", command).out
    recipes = project.run("sh", "-ec", blocks("docs/evidence.md", "sh")[0]).out
    assert "test_coupon: ValueError" in recipes and "-81.00" in recipes


def test_the_ci_recipe(project, tmp_path):
    steps = re.findall(r"- run: (bulldogger .*)", blocks("docs/ci.md", "yaml")[0])
    path = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    store = "tmp/bulldogger/impact.sqlite"
    project.write(".gitignore", "tmp\n__pycache__")
    project.write("tests/unit/test_unit.py", "def test_unit(): pass")
    project.write("tests/integration/test_whole.py", "def test_whole(): assert False")

    def workflow(name, cache):
        def job(title):
            shutil.copytree(project.root, tmp_path / name / title)
            return Sandbox(tmp_path / name / title)

        last, outputs = job("report"), []
        for shard in ("unit", "integration"):
            machine = job(shard)
            if cache:
                machine.output.mkdir(parents=True)
                shutil.copy(cache, machine.root / store)
            outputs.append(
                machine.run("sh", "-c", steps[0], env={**path, "SHARD": shard}, SELECT=1)
            )
            hidden = shutil.ignore_patterns(".*")  # Artifacts leave these out.
            shutil.copytree(machine.output, last.root / "tmp/shards" / shard, ignore=hidden)
        assert last.run("sh", "-ec", "\n".join(steps[1:]), env=path).code == 0
        assert "test_whole" in (last.root / "tmp/report.html").read_text("utf-8")
        return last.root / store, outputs

    cache, _ = workflow("first", None)
    _, (unit, integration) = workflow("second", cache)
    assert (unit.code, integration.code) == (0, 1) and "1 deselected" in unit.out


def test_the_skill_names_only_commands_that_exist(project):
    skill = Path(project.cli("skill").out.strip()).read_text("utf-8")
    assert skill.startswith("---\nname: bulldogger\n") and len(skill) < 4000
    assert set(re.findall(r"[` ]bulldogger ([a-z]+)", skill)) <= set(COMMANDS)


def test_a_release_needs_the_tag_of_its_version(project):
    refused = project.run(sys.executable, REPOSITORY / ".ci/check-tag", "v0.0.0")
    assert refused.code == 1 and f"v{bulldogger.__version__}" in refused.err


def test_the_api_example(project):
    project.write("example.py", blocks("docs/evidence.md", "python")[0])
    assert project.python("example.py", ENABLE=0).out.endswith("001-totals.json\n")
    assert only(project)["comparison"]["left"] == {"value": "3"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_page_and_setting_is_listed():
    readme, settings = (
        page.read_text("utf-8") for page in (PAGES[0], REPOSITORY / "docs/settings.md")
    )
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    names = [variable.removeprefix("BULLDOGGER_") for variable in VARIABLES]
    assert [name for name in names if f"`{name}`" not in settings] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(project, command):
    assert f"  bulldogger {command}" in project.cli(command, "--help").out.partition("example")[2]
