"""The fields that every stall and operation has: where it happened, and for whom."""

import contextvars

from bulldogger.audit.runtime.contexts import context_of
from bulldogger.audit.runtime.loops import RunningLoop
from bulldogger.audit.runtime.stacks import Frames, StackReader
from bulldogger.model.documents import Json


class Attribution:
    def __init__(self, stacks: StackReader) -> None:
        self.stacks = stacks
        self.tests: dict[int, str] = {}  # The redacted ids of the running tests, by thread.

    def test_on(self, thread: int) -> str | None:
        """A thread that runs no test of its own works for the one that does."""
        running = self.tests.copy()
        return running.get(thread) or (running.popitem()[1] if len(running) == 1 else None)

    def fields(
        self,
        loop: RunningLoop,
        step: Frames,
        site: int,
        operation: str | None,
        variables: contextvars.Context | None,
    ) -> Json:
        test = self.test_on(loop.thread)
        context = context_of(step, site, variables, in_test=test is not None)
        return {
            "operation": operation,
            "called": self.stacks.library_call(step, site),
            "context": "unknown" if (loop.kind, context) == ("gevent", "callback") else context,
            "test": test,
            "loop": loop.kind,
            **self.stacks.describe(step, site),
        }
