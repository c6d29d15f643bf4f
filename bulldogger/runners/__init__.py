"""One adapter for each test runner, which turns its calls into the events of `events.py`."""

import sys


def may_run_tests() -> bool:
    """By the command line, for a process that ends before any runner has started."""
    words = [word.replace("\\", "/").rpartition("/")[2].lower() for word in sys.orig_argv[1:]]
    # What is run: the first word that is no option, and any module that this runs in turn.
    programs = [word for word in words if not word.startswith("-")][:1]
    programs += [
        word[2:] or after
        for word, after in zip(words, [*words[1:], ""], strict=True)
        if word[:2] == "-m"
    ]
    is_subcommand = "test" in words[1:] and any(
        word.endswith((".py", "django", "django-admin")) for word in words[: words.index("test")]
    )
    return "-c" not in words[:1] and (is_subcommand or any(map(_is_runner, programs)))


def _is_runner(name: str) -> bool:
    """`pytest`, `unittest`, `runtests.py` or `test_shop.py`, but not `latest.py`."""
    stem = name.removesuffix(".exe").removesuffix(".py")
    return (
        stem in ("test", "behave")
        or stem.startswith(("test_", "nose"))
        or stem.endswith(("pytest", "unittest", "doctest", "tests", "_test", "trial", "stestr"))
    )
