"""Variables and pyproject.toml, read once into one frozen object."""

import difflib
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from os.path import expanduser
from typing import Any

from bulldogger.base.errors import UserError
from bulldogger.host.unpatched import exists, read_file, real
from bulldogger.project.layout import Project

PREFIX = "BULLDOGGER_"
_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off", "")
_LARGEST_LIMIT = 1_000_000

# Tables under [tool.bulldogger] that a feature reads for itself, through `read_config`.
_FEATURE_TABLES = ("audit", "depends")


def _word(value: object) -> str:
    return str(value).strip().lower()


def _flag(value: object) -> bool:
    if _word(value) not in _ON + _OFF:
        raise ValueError("1, true, yes or on, or 0, false, no or off")
    return _word(value) in _ON


def _count(value: object) -> int:
    word = _word(value)
    if not (word.isdecimal() and len(word) < 10 and 1 <= int(word) <= _LARGEST_LIMIT):
        raise ValueError(f"a whole number from 1 to {_LARGEST_LIMIT}")
    return int(word)


def _seconds(value: object) -> float | None:
    word = _word(value)
    if word in _OFF:
        return None
    if not (word.replace(".", "", 1).isdecimal() and float(word) <= _LARGEST_LIMIT):
        raise ValueError("a number of seconds, such as 30 or 0.5")
    return float(word) or None


def _count_or_off(value: object) -> int | None:
    return None if _word(value) in _OFF else _count(value)


def _depth(value: object) -> int | None:
    """0 is refused: it would read as no levels, and mean all."""
    return None if _word(value) == "off" else _count(value)


def _at_least(least: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not _word(value).isdecimal() or _count(value) < least:
            raise ValueError(f"a whole number from {least} to {_LARGEST_LIMIT}")
        return _count(value)

    return parse


def _share(value: object) -> float:
    word = _word(value)
    if not (word.replace(".", "", 1).isdecimal() and float(word) <= 1):
        raise ValueError("a number from 0 to 1, such as 0.1")
    return float(word)


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a string")
    return value


def _names(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of strings, or one string with commas")
    return tuple(item.strip() for item in items if item.strip())


def _targets(value: object) -> tuple[str, ...]:
    return () if _word(value) in _OFF else _names(value)


def _choice(*choices: str) -> Callable[[object], str]:
    """The first choice is the default, which `off` also names."""

    def parse(value: object) -> str:
        if _word(value) in _OFF:
            return choices[0]
        if _word(value) not in choices:
            raise ValueError(" or ".join(choices))
        return _word(value)

    return parse


def _setting(default: object, parse: Callable[[object], object]) -> Any:
    return field(default=default, metadata={"parse": parse, "switch": False})


def _switch(default: object = False, parse: Callable[[object], object] = _flag) -> Any:
    """A switch is read from the environment only."""
    return field(default=default, metadata={"parse": parse, "switch": True})


@dataclass(frozen=True)
class Settings:
    enable: bool = _switch()
    disable: bool = _switch()
    disabled: bool = _switch()
    probe: tuple[str, ...] = _switch((), _targets)
    record: bool = _switch()
    impact: bool = _switch()
    select: bool = _switch()
    audit: bool = _switch()

    output_dir: str | None = _setting(None, _text)
    keep_runs: int = _setting(20, _count)
    log: str = _setting("off", _choice("off", "json"))
    debug: bool = _setting(False, _flag)

    frame_source: str = _setting("automatic", _choice("automatic", "capture_frames", "degraded"))
    max_frames: int = _setting(20, _count)
    max_locals: int = _setting(50, _count)
    max_value_length: int = _setting(200, _count)
    max_pending: int = _setting(32, _count)
    max_samples: int = _setting(10, _count)
    redact: tuple[str, ...] = _setting((), _names)
    trust_repr: tuple[str, ...] = _setting((), _names)
    hang_seconds: float | None = _setting(None, _seconds)

    select_base: str | None = _setting(None, _text)
    must_run: tuple[str, ...] = _setting((), _names)

    record_include: tuple[str, ...] = _setting((), _names)
    record_exclude: tuple[str, ...] = _setting((), _names)
    record_depth: int | None = _setting(None, _depth)
    record_full: bool = _setting(False, _flag)
    max_trace_mb: int = _setting(1000, _count)

    audit_stall_ms: int | None = _setting(100, _count_or_off)
    audit_sample_rate: float = _setting(1.0, _share)
    audit_events_per_second: int = _setting(500, _count)
    audit_max_events: int = _setting(50_000, _count)
    audit_max_record_bytes: int = _setting(16_384, _at_least(512))
    audit_max_session_kb: int = _setting(32_768, _at_least(4))

    @property
    def forbidden(self) -> bool:
        return self.disable or self.disabled

    @property
    def records_dependencies(self) -> bool:
        return (self.impact or self.select) and not self.forbidden

    @property
    def switched_on(self) -> bool:
        wanted = self.enable or self.probe or self.record or self.impact or self.select
        return bool(wanted or self.audit) and not self.forbidden


_FIELDS = {each.name: each.metadata for each in fields(Settings)}
VARIABLES = tuple(PREFIX + name.upper() for name in _FIELDS)


def load_settings(project: Project, environ: Mapping[str, str]) -> tuple[Settings, list[UserError]]:
    """The settings, as if no malformed one had been given, and what was malformed."""
    values: dict[str, Any] = {}
    problems: list[UserError] = []

    def take(name: str, raw: object, place: str, folder: str) -> None:
        try:
            values[name] = _FIELDS[name]["parse"](raw)
        except ValueError as expected:
            problems.append(_malformed(f"{place} is not valid.", f"Set it to {expected}."))
        else:
            if name == "output_dir":
                values[name] = _resolve(values[name], folder)

    try:
        table = read_config(project)
    except UserError as problem:
        problems.append(problem)
        table = {}
    for key, raw in table.items():
        name = key.lower().replace("-", "_")
        place = f"{key!r} under [tool.bulldogger] in pyproject.toml"
        if key in _FEATURE_TABLES and isinstance(raw, dict):
            continue
        if name in _FIELDS and not _FIELDS[name]["switch"]:
            take(name, raw, place, project.root)
        else:
            problems.append(_unknown_key(name, place))
    for name, variable in zip(_FIELDS, VARIABLES, strict=True):
        if environ.get(variable, "").strip():
            take(name, environ[variable], variable, project.start)
    return Settings(**values), problems


def overridden(settings: Settings, options: Mapping[str, tuple[str, object]]) -> Settings:
    """With each option that is not None in place of its setting: `{option: (setting, value)}`."""
    values: dict[str, Any] = {}
    for option, (name, raw) in options.items():
        try:
            values |= {} if raw is None else {name: _FIELDS[name]["parse"](raw)}
        except ValueError as expected:
            raise _malformed(f"{option} is not valid.", f"Set it to {expected}.") from None
    return replace(settings, **values)


def read_config(project: Project) -> dict[str, Any]:
    """The `[tool.bulldogger]` table as written, or an empty one."""
    path = real.join(project.root, "pyproject.toml")
    try:
        data = read_file(path) if exists(path) else b""
        if b"bulldogger" not in data:  # Most projects have no table: spare them the parse.
            return {}
        table = tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get("bulldogger", {})
        return dict(table.items())
    except (OSError, ValueError, AttributeError) as error:
        raise _malformed(
            f"[tool.bulldogger] in {path} cannot be read: {error}.",
            "Make it a table in a valid UTF-8 TOML file.",
        ) from None


def _resolve(path: str, folder: str) -> str | None:
    return real.normpath(real.join(folder, expanduser(path))) if path else None


def _unknown_key(name: str, place: str) -> UserError:
    if name in _FIELDS:
        variable = PREFIX + name.upper()
        return _malformed(f"{place} is a switch.", f"Set {variable} in the environment instead.")
    nearest = difflib.get_close_matches(name, _FIELDS, n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else "Remove it."
    return _malformed(f"{place} is not a setting.", remedy)


def _malformed(message: str, remediation: str) -> UserError:
    return UserError("bad_setting", message, remediation)
