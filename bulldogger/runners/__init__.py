"""One adapter for each test runner, which turns its calls into the events of `events.py`."""

import sys

# The module whose import means that a runner is in use -> "adapter:function". The function is
# called with that module and the hub.
ADAPTERS = {
    "unittest": "unittest:install",
    "_pytest.config": "pytest:install",
    "absl.testing.absltest": "absltest:install",
    "behave.runner": "behave:install",
    "django.test.runner": "django:install",
    "doctest": "doctest:install",
    "nose.core": "pynose:install",
    "nose2.loader": "nose2:install",
    "stestr.commands.run": "stestr:install_controller",
    "stestr.subunit_runner.program": "stestr:install_worker",
    "testtools.testcase": "testtools:install",
    "twisted.trial.runner": "trial:install_runner",
    "twisted.trial._dist.disttrial": "trial:install_controller",
    "twisted.trial._dist.workerreporter": "trial:install_worker",
    "twisted.trial._synctest": "trial:install_cases",
}

# Hooked the same way, but no sign of a test run.
COMPANIONS = {
    "argparse": "doctest_main:install",
    "threading": "background:install_threads",
    "asyncio.base_events": "background:install_tasks",
}

_RUNNER_WORDS = ("test", "nose", "behave", "trial")


def may_run_tests() -> bool:
    """By the command line, for a process that ends before any runner has started."""
    words = [word for word in sys.orig_argv[1:] if not word.startswith(("-W", "-X"))]
    if "-c" in words[:3]:
        return False
    names = [
        word.replace("\\", "/").rpartition("/")[2].lower() for word in words if word[:2] != "--"
    ]
    return any(name in _RUNNER_WORDS or _is_runner(name) for name in names[:4])


def _is_runner(name: str) -> bool:
    """`pytest`, `unittest`, `runtests.py` or `test_shop.py`, but not `latest.py`."""
    stem = name.removeprefix("-m").removesuffix(".exe").removesuffix(".py")
    return stem.startswith(("test_", "nose")) or stem.endswith(
        ("pytest", "unittest", "doctest", "tests", "_test", ".trial", "stestr")
    )
