"""What has changed among a frame's variables since the last look."""

from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from bulldogger.host.notices import pass_on_signal
from bulldogger.host.unpatched import real
from bulldogger.model.answer import Changes
from bulldogger.model.entry import Entry
from bulldogger.monitor.variables import variables_while_tracing
from bulldogger.trace.secrets import is_labelled_secret, screened_parameters
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer
from bulldogger.values.walk import screened

_UNCHANGING = frozenset((int, float, bool, str, bytes, type(None), FunctionType, ModuleType, type))
_SECONDS_FOR_OBJECTS = 3.0
_MOST_FIELDS = 200
_HIDDEN: Entry = {"redacted": True, "reason": "name"}


class _Seen(NamedTuple):
    value: Any  # Kept, so that no other takes its address. A rerun can afford that.
    entry: Entry
    fields: dict[str, "_Seen"]


class VariableChanges:
    def __init__(self, renderer: Renderer, frame: FrameType) -> None:
        self._renderer = renderer
        self._seen: dict[str, _Seen] = {}
        self._seconds = 0.0
        values = variables_while_tracing(frame)
        parameters = screened_parameters(frame.f_code, renderer.redactor)
        self._hidden = {
            name
            for name, _, label in parameters
            if label and is_labelled_secret(renderer.redactor, values[label], values[name])
        }
        at_start = self.changes(frame)
        self.arguments = {name: at_start[name] for name, _, _ in parameters}

    @property
    def is_shallow(self) -> bool:
        """Whether reading objects has taken so long that only rebound names are now noticed."""
        return self._seconds > _SECONDS_FOR_OBJECTS

    def changes(self, frame: FrameType) -> Changes:
        """Where an object's fields have changed, they stand for it, as in `self.total`."""
        began = real.monotonic()
        before = self._seen
        self._seen = {
            name: self._read(name, value, before.get(name), opens=True)
            for name, value in variables_while_tracing(frame).items()
        }
        self._seconds += real.monotonic() - began
        return _differences(before, self._seen, "")

    def _read(self, name: str, value: Any, seen: _Seen | None, *, opens: bool) -> _Seen:
        if seen and seen.value is value and (type(value) in _UNCHANGING or self.is_shallow):
            return seen
        if opens and name in self._hidden:
            return _Seen(value, _HIDDEN, {})
        entry = self._renderer.entry(name, value)
        is_opened = opens and "value" in entry and not self.is_shallow
        fields = _fields(self._renderer.redactor, value) if is_opened else {}
        known = seen.fields if seen else {}
        read = {key: self._read(key, fields[key], known.get(key), opens=False) for key in fields}
        return _Seen(value, entry, read)


def _fields(redactor: Redactor, value: Any) -> dict[str, Any]:
    """An object's fields, with its secrets hidden. Empty for any other value."""
    try:
        opened = None if type(value) in _UNCHANGING else screened(redactor, value)
    except Exception as error:  # A half-built object, which the renderer marks as unreadable.
        pass_on_signal(error)
        return {}
    if opened is None or opened.contents.unit != "fields":
        return {}
    named = zip(opened.contents.keys[:_MOST_FIELDS], opened.shown, strict=False)
    return {name: each for name, each in named if name.isidentifier()}


def _differences(before: dict[str, _Seen], after: dict[str, _Seen], prefix: str) -> Changes:
    changed: Changes = {prefix + name: None for name in before if name not in after}
    for name, now in after.items():
        was = before.get(name)
        if was is now:
            continue
        if was and was.value is now.value and (fields := _differences(was.fields, now.fields, ".")):
            changed |= {name + field: entry for field, entry in fields.items()}
        elif was is None or was.entry != now.entry:
            changed[prefix + name] = now.entry
    return changed
