"""What the benchmarks share: an environment with the wheel and the peers, real suites, timing.

Everything is installed by name into a temporary folder, which later runs reuse.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
_CHECKOUT = hashlib.sha256(bytes(REPOSITORY)).hexdigest()[:8]
WORK = Path(tempfile.gettempdir()) / "bulldogger-benchmarks"


@dataclass(frozen=True)
class Suite:
    name: str
    version: str
    needs: tuple[str, ...]
    args: tuple[str, ...]  # What follows `python`.
    package: str  # The folder of the code under test.


_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests")
_DISCOVER = ("-m", "unittest", "discover")
SUITES = (
    Suite("sqlparse", "0.6.1", ("pytest",), _PYTEST, "sqlparse"),
    Suite("marshmallow", "4.4.0", ("pytest", "simplejson", "tzdata"), _PYTEST, "src/marshmallow"),
    Suite("tomlkit", "0.15.3", ("pytest", "PyYAML"), _PYTEST, "tomlkit"),
    Suite("markdown", "3.11.5", ("PyYAML",), (*_DISCOVER, "tests"), "markdown"),
    Suite("cachetools", "8.0.5", (), (*_DISCOVER, "-s", "tests", "-t", "."), "src/cachetools"),
)

_QUIET = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "-W", "ignore")
_ALEMBIC = [f"tests/test_{name}.py" for name in ("autogen_diffs", "batch", "command")]
FRAMEWORK_SUITES = (
    Suite(
        "djangorestframework",
        "3.18.3",
        ("pytest-django", "pytz", "dj-database-url"),
        (*_QUIET, "tests"),
        "rest_framework",
    ),
    Suite(
        "flask-sqlalchemy",
        "3.1.1",
        ("pytest", "sqlalchemy<2.1"),
        (*_QUIET, "tests"),
        "src/flask_sqlalchemy",
    ),
    Suite("alembic", "1.20.1", ("pytest", "black"), (*_QUIET, *_ALEMBIC), "alembic"),
)
# Chosen after the code was written, to try it on what it was not tuned to.
MORE_SUITES = (
    Suite(
        "flask", "3.1.3", ("pytest<9", "asgiref", "python-dotenv"), (*_QUIET, "tests"), "src/flask"
    ),
    Suite(
        "starlette",
        "1.11.2",
        ("pytest", "starlette[full]", "trio", "opentelemetry-sdk"),
        (*_QUIET, "tests"),
        "starlette",
    ),
    Suite(
        "django-filter",
        "26.2",
        ("djangorestframework", "markdown", "pytz"),
        ("runtests.py",),
        "django_filters",
    ),
    Suite(
        "pydantic-settings",
        "2.16.4",
        ("pytest", "pytest-mock"),
        (*_QUIET, "tests/test_settings.py", "tests/test_source_cli.py"),
        "pydantic_settings",
    ),
    Suite("pyjwt", "2.15.1", ("pytest", "cryptography"), (*_QUIET, "tests"), "jwt"),
)


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float
    peak_mb: float
    code: int
    output: str


def install(python, *arguments):
    command = [sys.executable, "-m", "uv", "pip", "install", "-q", "--compile-bytecode"]
    subprocess.run([*command, "--python", python, *arguments], check=True)


def environment(name, *packages, bulldogger=True):
    """The interpreter of an environment with the packages and a fresh wheel of this checkout."""
    folder = WORK / f"{name}-{_CHECKOUT}-py{sys.version_info.minor}"
    python = str(folder / "bin" / "python")
    if not Path(python).exists():  # A link, which may outlive the Python that it was made from.
        create = [sys.executable, "-m", "venv", "--clear", "--without-pip", folder]
        subprocess.run(create, check=True)
    if packages:
        install(python, *packages)
    if bulldogger:
        install(python, "--reinstall-package", "bulldogger", REPOSITORY)
    return python


def source_of(name, version):
    """The unpacked source distribution. Copy it before changing it."""
    folder = WORK / "sources" / f"{name}-{version}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as download:
            fetch = ["download", "-q", "--no-deps", "--no-binary", name, "-d", download]
            subprocess.run([sys.executable, "-m", "pip", *fetch, f"{name}=={version}"], check=True)
            with tarfile.open(next(Path(download).iterdir())) as archive:
                archive.extractall(Path(download, "unpacked"), filter="data")
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(next(Path(download, "unpacked").iterdir()), folder)
    return folder


def checkout(suite, python, label):
    """A fresh copy of the suite, installed as editable in that interpreter's environment."""
    folder = WORK / f"{label}-{_CHECKOUT}-py{sys.version_info.minor}-suites" / suite.name
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source_of(suite.name, suite.version), folder)
    install(python, *suite.needs, "-e", folder)
    return folder


def measure(command, cwd=None, **variables):
    """Run a command once, with only the given bulldogger variables."""
    environ = {name: value for name, value in os.environ.items() if "BULLDOGGER_" not in name}
    environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Compiling would pad every baseline.
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env={**environ, **variables}, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read().decode(errors="replace")
    cpu = usage.ru_utime + usage.ru_stime
    return Timing(cpu, wall, usage.ru_maxrss / 1024, child.returncode, text)


def fastest(rounds, **contenders):
    """Each contender's least CPU time. They take turns, so that noise falls on all alike."""
    timings = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            timings[name].append(contender())
    return {name: min(runs, key=lambda timing: timing.cpu) for name, runs in timings.items()}
