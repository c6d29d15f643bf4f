"""One HTML file that opens offline. The data is JSON, which the page's script shows as text."""

import base64
import hashlib
import os
from pathlib import Path
from string import Template
from typing import Any

import orjson

from bulldogger.base.terminal import plain
from bulldogger.diagnose.dossier import Dossier
from bulldogger.diagnose.runs import Run
from bulldogger.host.unpatched import timestamp
from bulldogger.model.evidence import Evidence
from bulldogger.report.events import environment_lines, event_text, is_symptom, leads

MARK = b"<title>bulldogger report</title>"

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("elements.js", "failures.js", "audit.js", "selection.js", "browse.js")


def page(dossier: Dossier, project_name: str) -> bytes:
    style = (_PAGE / "page.css").read_text("utf-8")
    script = "\n".join((_PAGE / name).read_text("utf-8") for name in _SCRIPTS)
    data = {
        "project": plain(project_name),
        "made_at": timestamp(),
        "run": dossier.run and _run(dossier.run, dossier),
        "audit": dossier.audit,
        "stalls": dossier.stalls,
        "metrics": dossier.metrics,
        "selections": dossier.selections,
    }
    filled = Template((_PAGE / "page.html").read_text("utf-8")).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        # With no `<` in it, nothing in the data can end its element or open a comment.
        data=orjson.dumps(data).replace(b"<", b"\\u003c").decode(),
    )
    return filled.encode()


def _run(run: Run, dossier: Dossier) -> dict[str, Any]:
    groups: list[dict[str, Any]] = [
        {
            "kind": "failures",
            "numbers": [each.number for each in cause.failures],
            "suspects": cause.suspects,
        }
        for cause in dossier.causes
    ]
    for kind in ("hangs", "flaky"):
        groups += [{"kind": kind, "numbers": [each.number]} for each in run.section(kind)]
    return {
        "name": plain(os.path.basename(run.folder)),
        "finished": run.finished,
        "exit_code": run.exit_code,
        "verdict": run.verdict,
        "damaged": [plain(os.path.basename(each.path)) for each in run.damaged],
        "groups": groups,
        "why": {str(number): answer for number, answer in dossier.answers.items()},
        "failures": {str(each.number): each.document for each in run.stored},
        "contexts": {str(each.number): _context(each.document) for each in run.stored},
    }


def _context(document: Evidence) -> dict[str, Any]:
    """The timeline and the environment, in the words of `show`."""
    events, environment = document.get("timeline", []), document.get("environment")
    return {
        "events": [*map(event_text, events)],
        "leads": leads(events),
        "leads_first": is_symptom(document),
        "environment": environment_lines(environment, document["test"]) if environment else [],
    }


def _hash(text: str) -> str:
    """For the page's content security policy, which allows our script and style and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
