"""The `[tool.bulldogger.audit]` table, checked."""

import difflib
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bulldogger.audit.rules import SEVERITIES, rule_named
from bulldogger.audit.suppressions import Suppression
from bulldogger.base.errors import UserError
from bulldogger.source.files import Globs

_TABLE = "tool.bulldogger.audit"
_KEYS = ("include", "exclude", "rules", "suppressions", "operations", "safe", "aliases", "returns")
_OFF = "off"
_PATTERN = re.compile(r"\w[\w.*{},]*|\{[\w.*{},]+")
_MAX_NAMES_IN_PATTERN = 10_000


@dataclass(frozen=True)
class AuditConfig:
    include: Globs
    exclude: Globs
    disabled: frozenset[str]
    severities: Mapping[str, str]
    suppressions: list[Suppression]
    table: Mapping[str, Any]  # For `OperationTable`.

    def covers(self, path: str) -> bool:
        return self.include.match(path) and not self.exclude.match(path)


def load_config(settings_table: Mapping[str, Any]) -> AuditConfig:
    """From what `settings.read_config` gives. Raises `UserError`, naming the place."""
    raw = _table(settings_table.get("audit", {}), f"[{_TABLE}]", _KEYS)
    levels = _levels(raw.get("rules", {}))
    return AuditConfig(
        include=Globs(_strings(raw.get("include", []), f"'include' under [{_TABLE}]") or ["**"]),
        exclude=Globs(_strings(raw.get("exclude", []), f"'exclude' under [{_TABLE}]")),
        disabled=frozenset(rule for rule, level in levels.items() if level == _OFF),
        severities={rule: level for rule, level in levels.items() if level != _OFF},
        suppressions=[_suppression(*entry) for entry in _entries(raw, "suppressions")],
        table={
            "operations": [_operation(*entry) for entry in _entries(raw, "operations")],
            "safe": _patterns(raw.get("safe", []), f"'safe' under [{_TABLE}]"),
            "aliases": _renamings(raw, "aliases"),
            "returns": _renamings(raw, "returns"),
        },
    )


def _bad(place: str, fault: str, remedy: str) -> UserError:
    return UserError("bad_setting", f"{place} in pyproject.toml {fault}.", remedy)


def _table(value: object, place: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _bad(place, "is not a table", "Write it as `key = value` lines under that heading.")
    for key in value:
        if keys is not None and key not in keys:
            nearest = difflib.get_close_matches(key.lower(), keys, n=1)
            remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Use {', '.join(keys)}."
            raise _bad(place, f"has the unknown key {key!r}", remedy)
    return value


def _entries(raw: Mapping[str, Any], key: str) -> list[tuple[object, str]]:
    heading = f"[[{_TABLE}.{key}]]"
    entries = raw.get(key, [])
    if not isinstance(entries, list):
        raise _bad(f"{key!r} under [{_TABLE}]", "is not a list", f"Head each entry {heading}.")
    return [(entry, f"Entry {number} of {heading}") for number, entry in enumerate(entries, 1)]


def _strings(value: object, place: str) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise _bad(place, "is not valid", "Set it to a string or a list of strings.")
    return items


def _text(entry: Mapping[str, Any], key: str, place: str) -> str:
    value = entry.get(key)
    if not isinstance(value, str) or not value.strip():
        raise _bad(place, f"has no {key}", f'Add `{key} = "..."`, with some text.')
    return value.strip()


def _optional_text(entry: Mapping[str, Any], key: str, place: str) -> str | None:
    return _text(entry, key, place) if key in entry else None


def _patterns(value: object, place: str) -> list[str]:
    patterns = [pattern.replace(" ", "") for pattern in _strings(value, place)]
    for pattern in patterns:
        names = math.prod(part.count(",") + 1 for part in pattern.split("{"))
        balanced = pattern.count("{") == pattern.count("}")
        if not (_PATTERN.fullmatch(pattern) and balanced and names <= _MAX_NAMES_IN_PATTERN):
            remedy = "Write a dotted name such as acme.Client.fetch, without parentheses."
            raise _bad(place, f"has the malformed name {pattern!r}", remedy)
    return patterns


def _levels(value: object) -> dict[str, str]:
    place, choices = f"[{_TABLE}.rules]", (*SEVERITIES, _OFF)
    levels = {}
    for name, given in _table(value, place).items():
        rule = rule_named(name, f"{place} in pyproject.toml")
        levels[rule.id] = _OFF if given is False else str(given).strip().lower()
        if levels[rule.id] not in choices:
            fault = f"gives {name} the unknown severity {given!r}"
            raise _bad(place, fault, f"Use one of {', '.join(choices)}.")
    return levels


def _rule(entry: Mapping[str, Any], place: str) -> str:
    return rule_named(_text(entry, "rule", place), f"{place} in pyproject.toml").id


def _suppression(value: object, place: str) -> Suppression:
    entry = _table(value, place, ("rule", "reason", "symbol", "operation", "path"))
    return Suppression(
        _rule(entry, place),
        _text(entry, "reason", place),
        path="pyproject.toml",
        symbol=_optional_text(entry, "symbol", place),
        operation=_optional_text(entry, "operation", place),
        files=_optional_text(entry, "path", place),
    )


def _operation(value: object, place: str) -> dict[str, Any]:
    entry = _table(value, place, ("call", "rule", "replacement", "nonblocking"))
    if not entry.get("call"):
        raise _bad(place, "has no call", 'Add `call = "acme.Client.fetch"`, or a list of names.')
    flags = _table(entry.get("nonblocking", {}), f"'nonblocking' of {place.lower()}")
    if not all(type(position) is int for position in flags.values()):
        raise _bad(place, "has a malformed `nonblocking`", "Write `nonblocking = { wait = 0 }`.")
    return {
        "call": _patterns(entry["call"], place),
        "rule": _rule(entry, place),
        "replacement": _optional_text(entry, "replacement", place),
        "nonblocking": flags,
    }


def _renamings(raw: Mapping[str, Any], key: str) -> dict[str, str]:
    place = f"[{_TABLE}.{key}]"
    renamings = {}
    for name, target in _table(raw.get(key, {}), place).items():
        if not isinstance(target, str):
            remedy = 'Quote both names: "acme.connect" = "acme.Client".'
            raise _bad(place, f"gives {name!r} something other than a name", remedy)
        pattern, renamed = _patterns([name, target], place)
        renamings[pattern] = renamed
    return renamings
