"""What to run, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bulldogger.model.runner import Runner
from bulldogger.model.test_id import TestId


@dataclass(frozen=True)
class Apart:
    """For a run of our own, which the user neither sees nor finds among the project's runs."""

    output: str  # A scratch folder, in place of the project's output folder.
    seconds: float  # It is then stopped.
    stdin: bytes = b""


@dataclass(frozen=True)
class Plan:
    command: Sequence[str]
    switches: Mapping[str, str] = field(default_factory=dict)  # Settings, without the prefix.
    variables: Mapping[str, str] = field(default_factory=dict)  # Such as PYTHONHASHSEED.
    folder: str | None = None
    # Just these tests, in this order. `command` then starts that runner, and names no test.
    tests: tuple[Runner, Sequence[TestId]] | None = None
    keep_stdout: bool = False  # Its output goes to stderr, so that ours stays one JSON document.
    apart: Apart | None = None

    @property
    def words(self) -> Sequence[str]:
        return (
            self.tests[0].command_for(self.command, self.tests[1]) if self.tests else self.command
        )


@dataclass(frozen=True)
class RunRecord:
    status: int  # As a shell would report it.
    folder: str  # The run's. It does not exist if nothing was written.
    reached: bool  # Whether any process of the command joined the run.
    timed_out: bool = False
