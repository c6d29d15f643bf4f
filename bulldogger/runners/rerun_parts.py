"""Pieces of the command that reruns a test."""

import inspect
import sys
from collections.abc import Sequence
from types import CodeType
from typing import Any

from bulldogger.host.unpatched import real


def interpreter() -> list[str]:
    """This Python, with those of its options that can change a test's outcome."""
    options = [f"-W{option}" for option in sys.warnoptions]
    if sys.flags.optimize:
        options.append("-" + "O" * sys.flags.optimize)
    options += [f"-X{name}" for name in ("dev", "utf8") if sys._xoptions.get(name) is True]
    return [sys.executable, *options]


def path_from(folder: str, path: str) -> str:
    """How to spell an absolute path for a command that runs in `folder`."""
    prefix = real.join(folder, "")
    if not real.join(path, "").startswith(prefix):
        return path
    inside = path[len(prefix) :] or "."
    return real.join(".", inside) if inside.startswith("-") else inside


def code_of(function: Any) -> CodeType | None:
    """The code of a test function, under its decorators."""
    inner = inspect.unwrap(getattr(function, "__func__", function))
    inner = getattr(getattr(inner, "hypothesis", None), "inner_test", inner)
    code = getattr(inner, "__code__", None)
    return code if isinstance(code, CodeType) else None


def given_options(words: Sequence[str], *names: str) -> list[str]:
    """Those of the named options that the command line has, each as `--name=value`."""
    found = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, _ = word.partition("=")
        if name in names:
            found.append(word if equals else f"{name}{'=' * name.startswith('--')}{following}")
    return found
