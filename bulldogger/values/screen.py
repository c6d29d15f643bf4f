"""Which of a value's contents are secrets. These rules look one level deep, and never further."""

import enum
import re
from typing import Any

from bulldogger.values.classes import CODE_TYPES, Discretion, fields_of, layout_of
from bulldogger.values.contents import Contents
from bulldogger.values.names import is_complaint, is_plain_words, may_be_key, only_describes
from bulldogger.values.redact import Redactor, as_text

_MOST_COMPLAINTS = 20
# In {"name": "DB_PASSWORD", "value": ...} and pydantic's {"loc": [..., "password"], "input": ...}.
LABELLED_BY = {"value": ("name", "key"), "input": ("loc",)}


class Suspicion(enum.IntEnum):
    """Which of the text in a value is taken for a secret, wherever else it may show."""

    NONE = 0
    RANDOM = 1  # What looks random. `credentials` may lead to a host's name, and much besides.
    UNUSUAL = 2  # All but everyday words.
    ALL = 3


def suspicion_of(redactor: Redactor, name: str, value: Any) -> Suspicion:
    """NONE unless the name hides the value."""
    if not redactor.hides(name, value) or _tells_nothing(value) or _complains(value):
        return Suspicion.NONE
    if redactor.names.is_certain(name):
        return Suspicion.ALL
    if only_describes(name):
        return Suspicion.RANDOM
    return Suspicion.NONE if _is_lexers_token(value) else Suspicion.UNUSUAL


def label_suspicion(redactor: Redactor, label: Any, value: Any) -> Suspicion:
    """For a value that is named by another, as in `("X-Api-Key", value)`."""
    name = as_text(label, 101)
    if not name or not redactor.names[name]:
        return Suspicion.NONE
    # `db.password` and `user[password]` are labels; `/password/reset` and prose are not.
    last = re.fullmatch(r"(?:\w[\w.:/\[-]*[.:/\[])?([\w-]+)\]?", name)
    if last is None or not redactor.names[last[1]]:
        return Suspicion.NONE
    return Suspicion.NONE if as_text(value, 2) == "--" else suspicion_of(redactor, name, value)


def hidden_in(redactor: Redactor, contents: Contents) -> dict[int, Suspicion]:
    """The positions of the values that must not be shown."""
    if contents.numeric:
        return {}
    if contents.unit == "items":
        return _hidden_items(redactor, contents)
    hidden = {}
    names, concealed = redactor.names, contents.concealed
    for position, key in enumerate(contents.keys):
        name = key if type(key) is str else as_text(key, 101)
        if name is None or not (names[name] or name in LABELLED_BY or name in concealed):
            continue
        value = contents.values[position]
        suspicion = suspicion_of(redactor, name, value) or label_suspicion(
            redactor, _label_of(name, contents), value
        )
        if suspicion:
            hidden[position] = suspicion
        elif name in concealed and not _tells_nothing(value):
            # `repr=False` is also how people keep bulky data out of sight.
            hidden[position] = Suspicion.UNUSUAL if as_text(value, 1) else Suspicion.NONE
    return hidden


def _hidden_items(redactor: Redactor, contents: Contents) -> dict[int, Suspicion]:
    values = contents.values
    hidden = {}
    for position, before in enumerate(values[:-1], 1):
        if type(before) is not str and type(before) is not bytes:
            continue
        is_option = as_text(before, 1) == "-"
        value = values[position]
        if type(before) is str and before in ("-u", "--user") and type(value) is str:  # curl
            redactor.remember(value.partition(":")[2], certain=False)
        elif (is_option or contents.total == 2) and label_suspicion(redactor, before, value):
            hidden[position] = Suspicion.ALL if is_option else Suspicion.UNUSUAL
            if not is_option and is_plain_words(words := as_text(value, 200) or ""):
                hidden[position] = Suspicion.RANDOM  # Such a pair may just be two fields' names.
                redactor.remember_in_test(words)
    for position, is_in_use in redactor.columns.secret_among(contents.total):
        text = as_text(values[position], 200) if position < len(values) else None
        if text and ((is_in_use and contents.opening == "(") or may_be_key(text)):
            hidden[position] = Suspicion.UNUSUAL
    return hidden


def _label_of(name: str, contents: Contents) -> Any:
    labels = LABELLED_BY.get(name, ())
    entries = zip(contents.keys, contents.values, strict=True) if labels else ()
    label = next((value for key, value in entries if type(key) is str and key in labels), None)
    return label[-1] if (type(label) is tuple or type(label) is list) and label else label


def _tells_nothing(value: Any) -> bool:
    """`password=None` and `has_password=True` are often the very bug."""
    cls = type(value)
    if cls is tuple or cls is list:
        return len(value) < 10 and all(each is None for each in value)
    if issubclass(cls, dict) and (cls is dict or "http.BaseCookie" in layout_of(cls).lineage):
        return not dict.__len__(value)
    return value is None or cls is bool or (cls is str and not value) or issubclass(cls, CODE_TYPES)


def _complains(value: Any) -> bool:
    """Validators file their errors by field: `{"password": ["This field is required."]}`."""
    cls = type(value)
    if cls is list or cls is tuple:
        errors = value[:_MOST_COMPLAINTS]
        messages = [each.get("message") if type(each) is dict else each for each in errors]
        texts = [as_text(each, 300) or "" for each in messages]
        return 0 < len(value) <= _MOST_COMPLAINTS and all(map(is_complaint, texts))
    if issubclass(cls, str):
        return is_complaint(as_text(value, 300) or "")
    return "django.ErrorList" in layout_of(cls).lineage


def _is_lexers_token(value: Any) -> bool:
    """`next_token = Token("NUM", "12")`: a token's class, with no text that could be a key."""
    layout = layout_of(type(value))
    if "Token" not in layout.name or layout.discretion >= Discretion.TEXT:
        return False
    parts = [value, *(each for _, each in fields_of(value, layout)[:_MOST_COMPLAINTS])]
    if issubclass(type(value), tuple):
        parts += tuple.__getitem__(value, slice(_MOST_COMPLAINTS))
    return not any(may_be_key(as_text(each, 200) or "") for each in parts)
