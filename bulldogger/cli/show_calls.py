"""`bulldogger show` of a probe file or a trace."""

import os
import re

from bulldogger.cli.reply import Reply

_SEARCHED = 1_000_000  # A tool that saves the file again may move `kind` down.
_KIND = re.compile(rb'"kind"\s*:\s*"(probe|record)"')
_NAME = re.compile(r"(probe)-\d+\.json|trace-\d+\.jsonl")


def call_files(folder: str) -> list[str]:
    """The probe files and traces of a run."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(filter(_NAME.fullmatch, names))]


def show_calls(path: str) -> Reply | None:
    """None for any other file. The name decides only when the file is missing or too damaged."""
    found: re.Match[str] | re.Match[bytes] | None = _NAME.fullmatch(os.path.basename(path))
    if os.path.isfile(path):
        with open(path, "rb") as file:
            found = _KIND.search(file.read(_SEARCHED)) or found
    if found and found[1] in ("probe", b"probe"):
        from bulldogger.cli.probe import show_probe

        return show_probe(path)
    if found or path.lower().endswith(".jsonl"):
        from bulldogger.cli.record import show_trace

        return show_trace(path)
    return None
