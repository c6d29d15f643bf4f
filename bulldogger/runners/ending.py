"""The exit status of a runner that has no hook for it. They all end by calling `sys.exit`."""

import sys
from typing import Any

from bulldogger.host import notices
from bulldogger.host.builtin import before_each_call
from bulldogger.host.unpatched import real
from bulldogger.runners import may_run_tests
from bulldogger.runners.events import failure_outside_tests
from bulldogger.runners.hub import Hub


def watch_exit(hub: Hub) -> None:
    main_thread = real.get_ident()

    def on_exit(arguments: tuple[Any, ...]) -> None:
        if not hub.available or hub.host is not None or real.get_ident() != main_thread:
            return
        if hub.run is None and not may_run_tests():  # Any program may import `unittest.mock`.
            return
        with notices.guard("note the exit status"):
            status = arguments[0] if arguments else None
            hub.exit_code = int(status) if isinstance(status, int) else int(status is not None)
            # Django's commands and argparse catch an exception, print it, and leave.
            error = sys.exception()
            is_why = hub.exit_code and isinstance(error, Exception) and not hub.has_run_tests
            hub.last_words = hub.capture(failure_outside_tests(error)) if error and is_why else None

    before_each_call(sys, "exit", on_exit)
