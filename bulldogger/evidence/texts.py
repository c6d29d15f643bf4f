"""Go over the users' text in a finished document, to hide what was found out too late."""

import re
from collections.abc import Callable
from typing import Any

from bulldogger.values.names import may_be_key
from bulldogger.values.redact import REDACTED

Change = Callable[[str], str]

# These fields name code, or are words of ours. Every other text may have come from a value.
_OURS = frozenset(
    (
        *("tool", "kind", "captured_at", "capture_mode", "capture_error", "code_state"),
        *("fingerprint", "frames_unavailable_reason", "relation", "locals_at", "reason"),
        *("framework", "id", "file", "phase", "path", "label", "class", "qualified_class"),
        *("backtrace", "cwd", "rerun", "rerun_args", "rerun_env", "stalls"),
        *("worker", "python", "platform", "timezone", "locale", "timeline_gaps", "operator"),
    )
)
_NAMED = ("locals", "variables")
_WORD = r"""[^\s'"(),:;=<>\[\]{}\\]{7,}"""


def with_texts_changed(data: Any, change: Change, *, are_names: bool = False) -> Any:
    """A copy. If `are_names`, the keys are those of the user's variables."""
    if type(data) is str:
        return change(data)
    if type(data) is list:
        return [with_texts_changed(each, change) for each in data]
    if type(data) is not dict:
        return data
    return {
        key: each
        if key in _OURS and not are_names
        else with_texts_changed(each, change, are_names=key in _NAMED and not are_names)
        for key, each in data.items()
    }


def has_possible_key(data: Any) -> bool:
    texts: list[str] = []
    with_texts_changed(data, lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
    return any(map(_is_possible_key, set(re.findall(_WORD, "\n".join(texts)))))


def without_possible_keys(text: str) -> str:
    return re.sub(_WORD, lambda word: REDACTED if _is_possible_key(word[0]) else word[0], text)


def _is_possible_key(word: str) -> bool:
    return not word.startswith("0x") and may_be_key(word)
