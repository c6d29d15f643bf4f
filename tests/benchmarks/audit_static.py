"""`audit static` on two large projects, against `ast.parse` alone.

python tests/benchmarks/audit_static.py [ROUNDS]
"""

import functools
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from harness import environment, fastest, install, measure

# name, version, the file to edit
PROJECTS = (
    ("litellm", "1.74.0", "litellm/router.py"),
    ("homeassistant", "2025.6.0", "homeassistant/helpers/entity.py"),
)
PARSE = "import ast, pathlib\nfor p in pathlib.Path().rglob('*.py'): ast.parse(p.read_bytes())"


def contenders(python, folder, cache, edited):
    numbers = itertools.count()

    def audit():
        command = [python, "-P", "-m", "bulldogger", "audit", "static"]
        timing = measure(command, folder, XDG_CACHE_HOME=str(cache))
        assert timing.code == 1, timing.output
        return timing

    def cold():
        shutil.rmtree(cache, ignore_errors=True)
        return audit()

    def after(template):
        edited.write_bytes(template.format(next(numbers)).encode() + edited.read_bytes())
        return audit()

    return {
        "ast.parse": lambda: measure([python, "-P", "-Wignore", "-c", PARSE], folder),
        "cold": cold,
        "new function": functools.partial(after, "async def added_{}():\n    input()\n"),
        "new comment": functools.partial(after, "# comment {}\n"),
        "no change": audit,
    }


def main(rounds):
    python = environment("audit-static")
    for name, version, edited in PROJECTS:
        with tempfile.TemporaryDirectory() as work:
            folder = Path(work, name)
            install(
                python, "--no-deps", "--link-mode=copy", "--target", folder, f"{name}=={version}"
            )
            best = fastest(
                rounds, **contenders(python, folder, Path(work, "cache"), folder / edited)
            )
        for label, timing in best.items():
            ratio = timing.cpu / best["ast.parse"].cpu
            print(
                f"{name:14} {label:13} {timing.cpu:6.2f} s {ratio:5.2f}x {timing.peak_mb:5.0f} MB"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
