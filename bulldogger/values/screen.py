"""Decide which of a value's contents are secrets, and teach the redactor their text."""

import contextlib
from collections.abc import Sequence
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from bulldogger.host.notices import pass_on_signal
from bulldogger.values.atoms import uuid_text
from bulldogger.values.classes import Discretion, layout_of
from bulldogger.values.contents import Contents, Verbatim
from bulldogger.values.describe import describe
from bulldogger.values.names import looks_random
from bulldogger.values.redact import REDACTED, Redactor, as_text

HIDDEN = Verbatim(REDACTED)

_CODE = (type, FunctionType, MethodType, BuiltinFunctionType, ModuleType)
_MOST_SEARCHED = 150
_MOST_SEARCHED_ENTRIES = 200
_MOST_SEARCHED_ITEMS = 12


def is_secret(redactor: Redactor, name: str, value: Any) -> bool:
    """Whether the name hides the value. If so, its text is hidden from now on."""
    if not redactor.hides(name, value) or _tells_nothing(value):
        return False
    remember(redactor, value, certain=redactor.names.is_certain(name))
    return True


def is_wrapped_secret(redactor: Redactor, value: Any) -> bool:
    if layout_of(type(value)).discretion is not Discretion.ALL:
        return False
    remember(redactor, value, certain=True)
    return True


def screened(redactor: Redactor, contents: Contents) -> Sequence[Any]:
    """The values, with `HIDDEN` in place of each secret."""
    values = contents.values
    names = redactor.names
    hidden = []
    if contents.unit == "items":
        for position in range(1, len(values)):
            before = values[position - 1]
            if (type(before) is str or type(before) is bytes) and _labels_next(
                redactor, before, values[position], is_pair=contents.total == 2
            ):
                hidden.append(position)
    else:
        for position, key in enumerate(contents.keys):
            name = key if type(key) is str else as_text(key, 100)
            if (
                name is not None
                and (names[name] or name == "value" or name in contents.concealed)
                and _hides_entry(redactor, name, values[position], contents)
            ):
                hidden.append(position)
    if not hidden:
        return values
    return [HIDDEN if position in hidden else value for position, value in enumerate(values)]


def screened_fields(redactor: Redactor, value: Any) -> dict[str, Any]:
    """An object's fields, with `HIDDEN` in place of each secret. Empty for any other value."""
    contents = _contents(value)
    if contents is None or contents.unit != "fields":
        return {}
    named = zip(contents.keys, screened(redactor, contents), strict=True)
    return {name: each for name, each in named if name.isidentifier()}


def search(redactor: Redactor, value: Any) -> None:
    """Learn the secrets in the parts of a value that were not shown, up to a limit on work."""
    queue = [value]
    met = {id(value)}
    for holder in queue:
        contents = _contents(holder)
        if contents is None or is_wrapped_secret(redactor, holder):
            continue
        for each in screened(redactor, contents):
            cls = type(each)
            if cls is str:
                if "://" in each[:20]:
                    redactor.scrub(each, 300)
            elif cls is int or cls is float or cls is bool or each is None:
                continue
            elif len(queue) < _MOST_SEARCHED and id(each) not in met:
                met.add(id(each))
                queue.append(each)


def remember(redactor: Redactor, secret: Any, *, certain: bool) -> None:
    """Hide the text of this value from now on, wherever it appears."""
    text = _text_of(secret)
    if text is not None:
        redactor.remember(text, certain=certain)
        redactor.scrub(text, 1000)  # Learns the token in "Bearer <token>".
        return
    # `credentials` may hold a user name and a host as well, which should stay readable elsewhere.
    is_wrapper = layout_of(type(secret)).discretion is Discretion.ALL
    queue = [(secret, is_wrapper)]
    for holder, is_all_secret in queue:
        if (contents := _contents(holder)) is None:
            continue
        for value in screened(redactor, contents):
            if (text := as_text(value)) is None:
                if len(queue) < _MOST_SEARCHED:
                    queue.append((value, is_wrapper and contents.unit != "fields"))
            elif is_all_secret or looks_random(text):
                redactor.remember(text)
            elif contents.unit != "fields" and not {".", "/"} & set(text[:200]):
                redactor.remember(text, certain=False)


def _text_of(value: Any) -> str | None:
    if type(value) is int and value.bit_length() < 1000:
        return str(value)
    if "uuid.UUID" in layout_of(type(value)).lineage:
        return uuid_text(value)
    text = as_text(value)
    if text is not None and not issubclass(type(value), str):
        with contextlib.suppress(UnicodeDecodeError):
            return text.encode("latin-1").decode()
    return text


def _contents(value: Any) -> Contents | None:
    cls = type(value)
    if cls is int or cls is float or cls is bool or value is None or cls is Verbatim:
        return None
    if cls is str or cls is bytes or cls is bytearray:
        return None
    is_sequence = cls is list or cls is tuple or cls is set
    try:
        found = describe(value, _MOST_SEARCHED_ITEMS if is_sequence else _MOST_SEARCHED_ENTRIES)
    except Exception as error:
        pass_on_signal(error)
        return None  # The renderer marks such a value; there is nothing to learn from it.
    return None if isinstance(found, str) else found


def _tells_nothing(value: Any) -> bool:
    """`password=None` and `has_password=True` are often the very bug."""
    cls = type(value)
    if cls is tuple or cls is list:
        return len(value) < 10 and all(each is None for each in value)
    return value is None or cls is bool or (cls is str and not value) or issubclass(cls, _CODE)


def _labels_next(redactor: Redactor, before: str | bytes, value: Any, *, is_pair: bool) -> bool:
    """`("X-Api-Key", value)`, or `--password value` among arguments."""
    name = before if isinstance(before, str) else before[:100].decode("latin-1")
    if name in ("-u", "--user") and type(value) is str and ":" in value[:100]:  # curl
        redactor.remember(value.partition(":")[2], certain=False)
    if not (is_pair or name[:1] == "-") or not redactor.names[name]:
        return False
    if not name.replace("-", "_").isidentifier() or (as_text(value, 2) or "") == "--":
        return False
    if not redactor.hides(name, value) or _tells_nothing(value):
        return False
    remember(redactor, value, certain=name[:1] == "-")
    return True


def _hides_entry(redactor: Redactor, name: str, value: Any, contents: Contents) -> bool:
    if name in contents.concealed and not _tells_nothing(value):
        if (text := as_text(value)) is not None:
            redactor.remember(text, certain=False)
        return True
    if name == "value":  # {"name": "DB_PASSWORD", "value": ...}
        entries = zip(contents.keys, contents.values, strict=True)
        labels = [each for key, each in entries if type(key) is str and key in ("name", "key")]
        if labels and type(labels[0]) is str and is_secret(redactor, labels[0], value):
            return True
    return is_secret(redactor, name, value)
