"""All that the features need to know of a test runner. Each adapter declares one, as `RUNNER`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from bulldogger.model.options import Options
from bulldogger.model.test_id import TestId

Install = Callable[[ModuleType, Any], None]  # Called with the module and the hub.


def by_id(test: TestId) -> str:
    """An id that hides a secret cannot be run, but its function can."""
    return test.function if "[REDACTED]" in test.suffix else test.shown


def dotted_id(path: str, module: str, name: str) -> str | None:
    """As unittest has it. None for a plain function, which it does not collect."""
    is_function = name.startswith("test") and "." not in name
    return None if is_function else ".".join(filter(None, [module, name]))


@dataclass(frozen=True)
class Runner:
    name: str  # As `test.framework` has it.
    # The modules whose import means that it is in use, and what hooks each.
    hooks: Mapping[str, Install]
    # Its own packages and modules. Their frames are not shown.
    packages: tuple[str, ...]
    # How the commands that rerun its tests begin, after `python`. `why` starts no others.
    commands: tuple[tuple[str, ...], ...] = ()
    # For its other commands. Takes the words after `python`, and the source of a project's script.
    starts: Callable[[Sequence[str], bytes], bool] = lambda words, script: False
    config_files: tuple[str, ...] = ()  # Those that are all its own.
    config_sections: tuple[str, ...] = ()  # In pyproject.toml, setup.cfg and tox.ini.
    variables: tuple[str, ...] = ()  # Of the environment, that configure it.
    # Its modules that only find, run and report tests, so that no test relies on what they read.
    # Leave out any that reads on a test's behalf, as `assertRaises` and `doctest.testfile` do.
    loaders: tuple[str, ...] = ()
    options: Options = field(default_factory=dict)
    target: Callable[[TestId], str] = by_id  # The word that has it run this test.
    # The id of a test that has never run, from its file, module and qualified name.
    new_id: Callable[[str, str, str], str | None] = dotted_id

    def is_started_by(self, words: Sequence[str], script: bytes) -> bool:
        is_listed = any(tuple(words[: len(start)]) == start for start in self.commands)
        return is_listed or self.starts(words, script)

    def command_for(self, start: Sequence[str], tests: Sequence[TestId]) -> list[str]:
        """`start` is a command of this runner that names no test. The order is kept."""
        return [*start, *dict.fromkeys(map(self.target, tests))]
