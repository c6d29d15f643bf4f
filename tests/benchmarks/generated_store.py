"""A project of 5,000 files, with a store of 50,000 tests that each ran 100 functions.

The recording is made up, and goes through the code that stores a real one.
"""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

MODULES, TEST_FILES, TESTS_PER_FILE, FUNCTIONS = 4000, 1000, 50, 10

_EDITS = {
    "none": (2000, "", ""),
    "function": (2000, "value + 3", "value - 3"),
    "constant": (2000, "LIMIT = ", "LIMIT = 1"),
    "core function": (0, "value + 3", "value - 3"),  # Every test runs it.
}


def module_path(number):
    return f"app/part{number // 100}/module{number}.py"


@contextlib.contextmanager
def edit(root, change):
    number, old, new = _EDITS[change]
    file = root / module_path(number)
    text = file.read_text()
    try:
        file.write_text(text.replace(old, new))
        yield
    finally:
        file.write_text(text)


def generate(root, python):
    shutil.rmtree(root, ignore_errors=True)
    files = {"pyproject.toml": "", "app/__init__.py": ""}
    for number in range(MODULES):
        other = module_path(number // 2).removesuffix(".py").replace("/", ".")
        files[module_path(number)] = f"import {other} as other\nLIMIT = {number}\n" + "".join(
            f"def work{n}(value):\n    return min(LIMIT, other.work{n}(value + {n}))\n"
            for n in range(FUNCTIONS)
        )
    for number in range(TEST_FILES):
        files[f"tests/test_{number}.py"] = "".join(
            f"def test_{n}():\n    assert True\n" for n in range(TESTS_PER_FILE)
        )
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    time.sleep(2.1)  # Until their times can be trusted, as in a real checkout.
    subprocess.run([python, __file__], cwd=root, check=True)


def record():
    from bulldogger.impact import nodes
    from bulldogger.impact.nodes import Node
    from bulldogger.impact.record.merged_run import MergedRun, TestRun
    from bulldogger.impact.select.present import Present
    from bulldogger.impact.store import database
    from bulldogger.impact.store.update import Update
    from bulldogger.model.test_id import key_of
    from bulldogger.project.layout import Project

    run, chance = MergedRun(time.time()), random.Random(1)
    loaded = [Node(nodes.EFFECTS, path.as_posix()) for path in Path().rglob("*.py")]
    surroundings = [Node(nodes.INTERPRETER), Node(nodes.PACKAGES), Node(nodes.CONFIG, ".")]
    run.serves[run.position(nodes.WHOLE_PROCESS)].update(map(run.position, loaded + surroundings))
    functions = [
        [run.position(Node(nodes.FUNCTION, module_path(m), f"work{n}")) for n in range(FUNCTIONS)]
        for m in range(MODULES)
    ]
    for number in range(TEST_FILES):
        file = f"tests/test_{number}.py"
        for name in (f"test_{n}" for n in range(TESTS_PER_FILE)):
            needs = [at for m in [0, *chance.sample(range(MODULES), 9)] for at in functions[m]]
            needs += [run.position(Node(kind, file, name)) for kind in (nodes.FUNCTION, nodes.NAME)]
            test_id = f"{file}::{name}"
            key = key_of(test_id, file)
            at = len(run.tests)
            test = TestRun(key, test_id, file, name, "passed", [0.01], 1, at, needs)
            run.tests[key] = run.in_order[1, at] = test
    output = os.path.abspath("tmp/bulldogger")
    present = Present(Project(os.getcwd(), os.getcwd()), output, os.environ)
    with database.writing(output) as opened:
        Update(opened, present, run, "pytest", ["."]).apply()


if __name__ == "__main__":
    sys.exit(record())
