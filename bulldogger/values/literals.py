"""Find the secrets in a piece of source code, which need not parse.

Only strings and comments can hold one, so `login(password=typed)` stays readable.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bulldogger.values.names import Names, Secrecy, is_complaint, looks_random, may_be_key
from bulldogger.values.pairs import Span, pattern

_TOKEN = (
    r"""(?P<prefix>[bBrRuUfFtT]{0,2})(?P<quote>'{3}|"{3}|['"])"""
    r"""(?P<text>(?s:\\.|.)*?)(?:(?P=quote)|\Z)"""
    r"""|#(?P<comment>.*)|(?P<name>\w+)|[=!]=|\S"""
)
_LOOKUPS = ("get", "pop", "read", "load", "fetch")  # Their first argument is a key.


class Literal(NamedTuple):
    span: Span
    is_secret: bool = False  # By the name that it is bound to, passed to or compared with.
    is_certain: bool = False  # It is that name's very value, and so worth remembering.


@dataclass
class _Bracket:
    callee: str = ""  # The name before it.
    opening: str = ""
    position: int = 0  # Of the item that is being read.
    last_name: str = ""
    bound_to: str = ""  # The secret name that this item is the value of.


def literals_in(source: str, names: Names) -> Iterator[Literal]:
    """The inside of every string and comment."""
    brackets = [_Bracket()]
    before = ""
    for token in pattern(_TOKEN).finditer(source):
        here, mark = brackets[-1], token[0]
        if token["comment"] is not None:
            yield Literal(token.span("comment"))
        elif token["quote"]:
            yield _judged(token, brackets, names)
            here.last_name = token["text"]
        elif token["name"]:
            here.last_name = mark
        elif mark in "([{":
            follows_name = before[-1:].isalnum() or before[-1:] in ("_", ")", "]")
            brackets.append(_Bracket(here.last_name if follows_name else "", mark))
        elif mark in ")]}" and len(brackets) > 1:
            brackets.pop()
            if here.callee and (mark == "]" or here.callee == "get"):  # config["api_key"]
                brackets[-1].last_name = here.last_name
        elif mark in ("=", "==", "!=", ":") and names[here.last_name]:
            here.bound_to = here.last_name
        elif mark in ",;":
            labels_next = _labels_next(here, is_string=before[-1:] in ("'", '"'))
            here.bound_to = here.last_name if labels_next and names[here.last_name] else ""
            here.position += 1
        before = mark


def _labels_next(here: _Bracket, *, is_string: bool) -> bool:
    """`"--password", x`, `("X-Api-Key", x)`, `get("PASSWORD", x)`, `assertEqual(password, x)`"""
    if is_string:
        return here.last_name.startswith("--") or (here.position == 0 and here.opening == "(")
    return here.position == 0 and "Equal" in here.callee


def _judged(token: re.Match[str], brackets: list[_Bracket], names: Names) -> Literal:
    here, text, span = brackets[-1], token["text"], token.span("text")
    is_first = here.position == 0
    is_key = token.string[token.end() :].lstrip().startswith(":") and here.opening == "{"
    is_lookup = (
        is_first and here.callee and (here.opening == "[" or here.callee.startswith(_LOOKUPS))
    )
    is_template = "f" in token["prefix"].lower() and "{" in text
    if not text or is_key or is_lookup or is_template or is_complaint(text):
        return Literal(span)
    secrecy = names[here.bound_to]
    if secrecy is Secrecy.ALWAYS or (secrecy and looks_random(text)):
        return Literal(span, True, names.is_certain(here.bound_to))
    if secrecy is Secrecy.WHEN_TEXT:
        return Literal(span, is_secret=any(map(str.isalnum, text)))  # Not `token == "+"`.
    outer = [each.bound_to for each in brackets[:-1]]
    telling = [name for name in (*outer, here.callee) if names[name] is Secrecy.ALWAYS]
    if "Token" in here.callee and not may_be_key(text):  # A lexer's, unless its name is certain.
        telling = [name for name in telling if names.is_certain(name)]
    return Literal(
        span,
        is_secret=bool(telling)
        or (not is_first and any(name.lower().endswith("auth") for name in outer)),
    )
