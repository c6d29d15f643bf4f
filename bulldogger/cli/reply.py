"""What a command answers, and how that is printed: as text, or in the JSON envelope."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import orjson

from bulldogger.base.errors import UserError
from bulldogger.base.terminal import Style, plain
from bulldogger.base.version import VERSION

ENVELOPE_VERSION = 1
USAGE_ERROR = 2

Kind = Literal[
    "ok", "error", "empty", "list", "check", "doctor", "version", "stats", "info", "warning"
]


@dataclass(frozen=True)
class Reply:
    kind: Kind
    data: object  # Anything that orjson takes, dataclasses included.
    text: Callable[[Style], str] | None = None  # Called only when the text is wanted.
    warnings: Sequence[str] = ()
    hints: Sequence[str] = ()  # Commands to try next.
    exit_code: int = 0


def error_reply(error: UserError) -> Reply:
    data = {
        "code": error.code,
        "message": plain(error.message),
        "remediation": plain(error.remediation),
    }
    return Reply("error", data, exit_code=USAGE_ERROR)


def envelope(reply: Reply, seconds: float) -> bytes:
    document = {
        "ok": reply.kind != "error",
        "envelope_version": ENVELOPE_VERSION,
        "cli_version": VERSION,
        "envelope_kind": reply.kind,
        "data": reply.data,
        "warnings": [plain(warning) for warning in reply.warnings],
        "hints": [plain(hint) for hint in reply.hints],
        "meta": {"duration_ms": round(seconds * 1000)},
    }
    return orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)


def print_text(reply: Reply) -> None:
    style = Style.of(sys.stderr)
    for warning in reply.warnings:
        print(style.yellow("bulldogger: warning:"), plain(warning), file=sys.stderr)
    if reply.kind == "error" and isinstance(reply.data, dict):
        print(style.red("bulldogger: error:"), reply.data["message"], file=sys.stderr)
        print(reply.data["remediation"], file=sys.stderr)
    if reply.text is not None:
        style = Style.of(sys.stdout)
        print(reply.text(style))
        for hint in reply.hints:
            print(style.dim("next:"), plain(hint))
