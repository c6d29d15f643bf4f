"""What a command asks of the child that reruns a test.

A request can hold code to run, so no variable or file may be able to make one. It comes through
a pipe on the child's stdin, and counts only with the token that its environment has too.
"""

import stat
from dataclasses import dataclass

import orjson

from bulldogger.host.unpatched import read_all, real
from bulldogger.model.answer import CallAddress
from bulldogger.project.output import RERUN_VARIABLE


@dataclass(frozen=True)
class Experiment:
    code: str
    line: int
    visit: int


@dataclass(frozen=True)
class Request:
    token: str
    report: str  # Where the child writes what it saw.
    target: CallAddress | None = None
    experiment: Experiment | None = None


def take_request() -> Request | None:
    """Once only: the processes that this one starts inherit neither token nor request."""
    token = real.environ.pop(RERUN_VARIABLE, None)
    if not token or not stat.S_ISFIFO(real.fstat(0).st_mode):
        return None
    try:
        sent = orjson.loads(read_all(0))
    except orjson.JSONDecodeError:
        return None
    if type(sent) is not dict or sent.get("token") != token:
        return None
    experiment = sent["experiment"] and Experiment(**sent["experiment"])
    return Request(token, sent["report"], sent["target"], experiment)
