"""Run the test command once more, when a run has shown that it skipped tests which it needs.

By then the runner has printed its summary and torn down its fixtures, so only a new process can
run them in their order. The store has marked them, and the tests that they must run with.
"""

import os
import sys
from collections.abc import Mapping

from bulldogger.execution.process import exit_status, supervise
from bulldogger.project.settings import PREFIX

_IS_FOLLOW_UP = PREFIX + "FOLLOW_UP"


def follow_up(folder: str, environ: Mapping[str, str]) -> None:
    """As the interpreter ends. If that run fails, so does this process."""
    # A third run skips nothing, so there is never a fourth.
    again = {PREFIX + "SELECT": "0", PREFIX + "IMPACT": "1"} if _IS_FOLLOW_UP in environ else {}
    sys.stdout.flush()
    command = [sys.executable, *sys.orig_argv[1:]]
    variables = {**environ, _IS_FOLLOW_UP: "1", **again}
    if status := exit_status(supervise(command, folder, variables, keep_stdout=False)):
        os._exit(status)
