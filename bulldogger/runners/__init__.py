"""One adapter for each test runner, which turns its calls into the events of `events.py`."""

import sys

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
