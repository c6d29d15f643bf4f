"""The user's own rules: tests that always run, and files that tests need where we cannot see."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.impact import nodes
from bulldogger.impact.nodes import Node
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings, read_config


@dataclass(frozen=True)
class Rules:
    must_run: tuple[str, ...] = ()
    depends: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Test pattern, and file patterns.

    def requiring(self, test_id: str, file: str) -> str | None:
        """The first must-run pattern that names the test."""
        return next((each for each in self.must_run if names(each, test_id, file)), None)

    def needs_of(self, test_id: str, file: str) -> Iterable[Node]:
        for tests, files in self.depends:
            if names(tests, test_id, file):
                yield nodes.DECLARED
                yield from (Node(nodes.GLOB, pattern) for pattern in files)


def load_rules(project: Project, settings: Settings) -> Rules:
    depends = []
    for tests, files in read_config(project).get("depends", {}).items():
        patterns = [files] if isinstance(files, str) else files
        if not isinstance(patterns, list) or not all(isinstance(p, str) and p for p in patterns):
            raise UserError(
                "bad_setting",
                f"{tests!r} under [tool.bulldogger.depends] in pyproject.toml is not valid.",
                'Set it to a list of file patterns, such as ["schema/*.sql"].',
            )
        depends.append((tests, tuple(patterns)))
    return Rules(settings.must_run, tuple(depends))


def names(pattern: str, test_id: str, file: str) -> bool:
    """A pattern names a test by its id or file, or by a folder, module or class above it."""
    expression = _compiled(pattern)
    return bool(expression.match(test_id) or expression.match(file))


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Only `*` is special, since ids hold brackets."""
    parts = re.split(r"\*+", pattern.removeprefix("./").rstrip("/"))
    return re.compile(".*".join(map(re.escape, parts)) + r"(\Z|[/.:\[])", re.DOTALL)
