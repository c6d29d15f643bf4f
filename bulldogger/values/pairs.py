"""Find the value that follows a secret's name in text: queries, JSON, YAML, headers, reprs."""

import functools
import re
from collections.abc import Iterator

from bulldogger.values.names import Names, Secrecy, is_complaint, looks_random, may_be_key, words_of

Span = tuple[int, int]

# Compiled on first use: a green run needs none of them.
pattern = functools.cache(re.compile)

_QUOTE = r"""\\?['"]"""
_NAMED = (
    rf"""(?:(?<=%5[Bb])|(?<![\w%-]))(?P<name>[\w-]{{1,100}})(?:"""
    rf"""(?P<colon>(?:{_QUOTE})?[ \t]*:(?!//|:)[ \t]*)"""
    rf"""|(?:{_QUOTE})?(?:\]|%5[Dd])?(?P<equals>[ \t]*(?:=>|[=!]=|=|%3[Dd])[ \t]*)"""
    rf"""|{_QUOTE}(?:\s+value=|,\s*{_QUOTE}value{_QUOTE}:\s*|\r?\n\r?\n)"""  # A form's field.
    rf"""|(?P<comma>{_QUOTE},\s*(?=b?{_QUOTE}))"""
    r"""|(?P<tag>>(?=[^<>]{1,500}</))"""
    r"""|(?P<space> +(?!-)))"""
)
_QUOTED_VALUE = (
    r"""(?s)(?:[\w.]{1,40}\()?b?(?P<quote>\\?(?:'{3}|"{3}|['"]))"""
    r"""(?P<value>(?:\\.|.)*?)(?:(?P=quote)|\Z)"""
)
_LIST_VALUE = rf"[\[(](?P<value>\s*b?{_QUOTE}[^\])]*)"
_BLOCK_VALUE = r"[|>][+-]?\r?\n[ \t]+(?P<value>\S.*(?:\n[ \t]+(?!\w+:).*)*)"
_BARE_VALUE = r"""(?P<value>[^\s&;'"]*[^\s&;'",)\]}>\\])"""
_LINE_VALUE = r"""(?:(?i:bearer|basic|digest|token) +)?(?P<value>[^\r\n']*[^\s'"])"""
_TAG_VALUE = r"(?P<value>[^<]+)"
_PROSE = r"[a-z]+ [a-z]+"
_COLUMNS_FOLLOW = r"""\bINTO [\w."\\]+ \($"""  # As in `INSERT INTO "users" ("password", "name")`.
_HEADERS = frozenset(("authorization", "cookie"))
_NO_VALUE = (
    r"(?s)None|True|False|null|true|false|\[REDACTED.*|\*+|%(?:\(\w+\))?s|\?|\$\d{1,3}|\$?\{[\w.]*\}?|\.\.\.|…"
    r"|\[?\w*Error\w*\(.*|\[\{\\?"  # A validator's error for that field.
)
# What is typed at a prompt is not echoed, so the next line, or the next label, follows at once.
_AFTER_PROMPT = r"\\[nr]|[A-Z][a-z]+(?: [a-z]+){0,4}(?::|!)(?:\s|\\n|['\"]|$)"


def pair_spans(text: str, names: Names) -> Iterator[Span]:
    for named in pattern(_NAMED).finditer(text):
        secrecy = names[named["name"]]
        if not secrecy or not _introduces_value(named):
            continue
        if named["colon"] and pattern(_AFTER_PROMPT).match(text, named.end()):
            continue
        found = (pattern(shape).match(text, named.end()) for shape in _value_shapes(named))
        value = next(filter(None, found), None)
        if value is None or not value["value"] or _is_innocent(value, named["name"], names):
            continue
        # "unexpected token: +"
        is_remark = named["colon"] and "quote" not in value.groupdict() and len(value["value"]) < 8
        if secrecy is Secrecy.ALWAYS or (
            not is_remark and (secrecy is Secrecy.WHEN_TEXT or looks_random(value["value"]))
        ):
            yield value.span("value")


def _is_innocent(value: re.Match[str], name: str, names: Names) -> bool:
    text = value["value"]
    if pattern(_NO_VALUE).fullmatch(text):
        return True
    if all(
        is_complaint(each.strip("[]\\'\" ")) for each in pattern(r"""['"], ?['"]""").split(text)
    ):
        return True
    is_lexers = pattern(r"\w*Token\w*\(").match(value[0]) and not names.is_certain(name)
    return bool(is_lexers) and not may_be_key(text)


def _introduces_value(named: re.Match[str]) -> bool:
    """A space or a comma binds a value only after `--flag`, or in a `('name', 'value')` pair."""
    if named["name"].startswith("--") or not (named["space"] or named["comma"]):
        return True
    before = named.string[max(0, named.start() - 100) : named.start()].rstrip("\\'\"b")
    is_pair = bool(named["comma"]) and before.endswith(("(", "[[", ", [", ",["))
    return is_pair and not pattern(_COLUMNS_FOLLOW).search(before)


def _value_shapes(named: re.Match[str]) -> tuple[str, ...]:
    """How the value may be written, likeliest first."""
    if named["tag"]:
        return (_TAG_VALUE,)
    before = named.string[max(0, named.start() - 40) : named.start()].rpartition("\n")[2]
    is_setting = not before.strip() and (named["colon"] or (named["equals"] or "").endswith(" "))
    if is_setting or (named["colon"] and not _HEADERS.isdisjoint(words_of(named["name"]))):
        return _QUOTED_VALUE, _LIST_VALUE, _BLOCK_VALUE, _LINE_VALUE
    if named["colon"] and pattern(_PROSE).match(named.string, named.end()):
        return ()  # "Invalid password: must contain a digit"
    return _QUOTED_VALUE, _LIST_VALUE, _BARE_VALUE
