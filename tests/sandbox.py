"""A throwaway project in which tests run real runners and the real command."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).parent / "cases"
REPOSITORY = Path(__file__).parent.parent


@dataclass(frozen=True)
class Finished:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def envelope(self):
        return json.loads(self.out)

    @property
    def data(self):
        return self.envelope["data"]


class Sandbox:
    """Upper-case keywords are settings: `MAX_FRAMES=3` sets `BULLDOGGER_MAX_FRAMES`."""

    def __init__(self, root):
        self.root = root
        self.output = root / "tmp" / "bulldogger"
        self.write("pyproject.toml", "")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def environ(self, env=None, **settings):
        dropped = ("BULLDOGGER_", "PYTEST_", "COV_", "NO_COLOR", "GITHUB_", "PYTHONPATH")
        home = self.root.parent
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(dropped)},
            # Loading every installed plugin would triple the time; tests name theirs with -p.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONUTF8": "1",
            # Python would trust bytecode for a file that a test rewrites within a second.
            "PYTHONDONTWRITEBYTECODE": "1",
            "XDG_CACHE_HOME": str(home / "cache"),
            "XDG_STATE_HOME": str(home / "state"),
            **{f"BULLDOGGER_{name}": str(value) for name, value in settings.items()},
            **(env or {}),
        }

    def run(self, *command, cwd=".", env=None, timeout=120, **settings):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.root / cwd,
            env=self.environ(env, **settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=timeout,
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    def python(self, *args, **options):
        """Python with evidence on, unless `ENABLE=0` is given."""
        return self.run(sys.executable, *args, **{"ENABLE": 1, **options})

    def pytest(self, *args, **options):
        return self.python("-m", "pytest", "-p", "no:cacheprovider", *args, **options)

    def unittest(self, *args, **options):
        return self.python("-m", "unittest", *args, **options)

    def cli(self, *args, **options):
        return self.run(sys.executable, "-m", "bulldogger", *args, **options)

    def runs(self):
        return sorted(self.output.glob("run-*"))

    def index(self):
        return json.loads((self.output / "latest" / "index.json").read_bytes())
