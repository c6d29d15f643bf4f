"""`bulldogger show` of a probe file or a trace."""

import os
import re

from bulldogger.cli.reply import Reply

_SEARCHED = 1_000_000  # A tool that saves the file again may move `kind` down.
_KIND = re.compile(rb'"kind"\s*:\s*"(probe|record)"')
_NAME = re.compile(r"(probe)-\d+\.json|trace-\d+\.jsonl")


def show_calls(path: str) -> Reply | None:
    """None for any other file. The name decides only when the content is too damaged to."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        found = _KIND.search(file.read(_SEARCHED)) or _NAME.fullmatch(os.path.basename(path))
    if found and found[1] in ("probe", b"probe"):
        from bulldogger.cli.probe import show_probe

        return show_probe(path)
    if found or path.lower().endswith(".jsonl"):
        from bulldogger.cli.record import show_trace

        return show_trace(path)
    return None
