"""Find secrets in text by their shape: URL credentials, `name=value` pairs, tokens and keys."""

import functools
import re
from collections.abc import Iterator

from bulldogger.values.names import Names, Secrecy, looks_random, words_of

Span = tuple[int, int]

# Compiled on first use: a green run needs none of them.
_pattern = functools.cache(re.compile)

_USERINFO = (
    r"""(?:://|^|[\s'"=(])(?!mailto:)[\w.%+~@-]{0,100}:(?!//|\d+[/?#])"""
    r"""([^\s'"@]{1,500}(?:@[^\s'"@?,]{0,200}){0,5})(?<!/)@(?=[\w\[])"""
)
_TOKEN_AS_USER = r"://([\w.~%-]{16,500})@"
_SCHEME_AND_TOKEN = r"(?i)\b(?:bearer|basic)(?: +|%20)([\w.~+/=-]{6,})"
_JWT = r"(eyJ[\w-]{6,2000}\.[\w.-]{6,})"
_PEM = r"(?s)PRIVATE KEY(?: BLOCK)?-----(?!\s*$)(.+?)(?:-----END [A-Z ]+-----|\Z)"
_PREFIXED_KEY = (
    r"(?<![A-Za-z0-9])("
    r"(?:[sr]k_(?:live|test)_|sk-|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-"
    r"|AIza|ya29\.|SG\.|pypi-Ag|npm_|hf_|dop_v1_|shpat_|hvs\.)(?=[\w.-]{0,40}[A-Z0-9])[\w.-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+)"
)
_SHORTEST_PREFIXED_KEY = 19

# In code: `set_password("x")`, `get_password() == "x"`, `assertEqual(user.password, "x")`.
_NAMED_IN_CODE = r"""(?<![\w'"])(?P<name>\w{1,100})(?:\(|\([^()]{0,100}\) *[=!]= *)(?=b?['"])"""
_NAMED_IN_ASSERTION = r"""Equal\([^,]{0,100}?(?P<name>\w{1,100})(?:['"]\]|\([^()]{0,100}\))?,\s*"""

_HINT = r"pass|pwd|secret|token|key|auth|cookie|cred|sess|jwt|sig"
_QUOTE = r"""\\?['"]"""
_NAMED = (
    rf"""(?<![\w-])(?P<name>[\w-]{{1,100}})(?:"""
    rf"""(?P<colon>(?:{_QUOTE})?[ \t]*:(?!//|:)(?![ \t]*(?:str|bytes)\b)[ \t]*)"""
    rf"""|(?:{_QUOTE}\]?)?(?::[ \t]*\w+)?[ \t]*(?:=>|[=!]=|=|%3[dD])[ \t]*"""
    rf"""|(?P<comma>{_QUOTE},\s*(?=b?{_QUOTE}))"""
    r"""|(?P<tag>>(?=[^<>]{1,500}</))"""
    r"""|(?P<space> +(?!-)))"""
)
_QUOTED_VALUE = (
    r"""(?s)(?:[\w.]{0,40}[(\[])?[bru]{0,2}(?P<quote>\\?(?:'{3}|"{3}|['"]))"""
    r"""(?P<value>(?:\\.|.)*?)(?:(?P=quote)|\Z)"""
)
_BARE_VALUE = r"""(?P<value>[^\s&;'"]*[^\s&;'",)\]}>\\])"""
_HEADER_VALUE = r"""(?:(?i:bearer|basic|digest|token) +)?(?P<value>[^\r\n']*[^\s'"])"""
_TAG_VALUE = r"(?P<value>[^<]+)"
_HEADERS = frozenset(("authorization", "cookie"))
_PLACEHOLDER = r"None|True|False|null|true|false|\[REDACTED.*|\*+|%s|\?|\$?\{\w*\}?|\.\.\.|…"


def secret_spans(text: str, names: Names, *, source: bool = False) -> Iterator[Span]:
    """Where the text holds a secret. In `source`, a name's value counts only inside quotes."""
    if "@" in text and ":" in text:
        yield from _spans(_USERINFO, text)
        yield from (span for span in _spans(_TOKEN_AS_USER, text) if _random(text, span))
    if len(text) >= _SHORTEST_PREFIXED_KEY:
        if max(map(len, text.split(" "))) >= _SHORTEST_PREFIXED_KEY:
            yield from _spans(_PREFIXED_KEY, text)
        if "eyJ" in text:
            yield from _spans(_JWT, text)
        if "PRIVATE KEY" in text:
            yield from _spans(_PEM, text)
    lower = text.lower()
    if "bearer" in lower or "basic" in lower:
        yield from (span for span in _spans(_SCHEME_AND_TOKEN, text) if not _prose(text, span))
    if names.patterns or _pattern(_HINT).search(lower):
        yield from _named_spans(text, names, source)
        if source:
            yield from _literal_spans(text, names)


def in_string(line: str, position: int) -> bool:
    """Whether this place in a line of code is inside quotes or a comment."""
    return "#" in line[:position] or any(line.count(quote, 0, position) % 2 for quote in "'\"")


def _spans(pattern: str, text: str) -> list[Span]:
    return [match.span(1) for match in _pattern(pattern).finditer(text)]


def _random(text: str, span: Span) -> bool:
    return looks_random(text[span[0] : span[1]])


def _prose(text: str, span: Span) -> bool:
    word = text[span[0] : span[1]].rstrip(".")
    return word.isalpha() and word[1:].islower()


def _named_spans(text: str, names: Names, source: bool) -> Iterator[Span]:
    for named in _pattern(_NAMED).finditer(text):
        secrecy = names[named["name"]]
        if not secrecy or not _introduces_value(named):
            continue
        value = _pattern(_QUOTED_VALUE).match(text, named.end())
        if value is None or _closes_string(text, value, source):
            value = _bare_value(named, secrecy, source)
        if (
            value is not None
            and value["value"]
            and not _pattern(_PLACEHOLDER).fullmatch(value["value"])
            and (secrecy > Secrecy.WHEN_RANDOM or looks_random(value["value"]))
        ):
            yield value.span("value")


def _literal_spans(line: str, names: Names) -> Iterator[Span]:
    for pattern in (_NAMED_IN_CODE, _NAMED_IN_ASSERTION):
        for named in _pattern(pattern).finditer(line):
            is_secret = names[named["name"]] is Secrecy.ALWAYS
            value = _pattern(_QUOTED_VALUE).match(line, named.end()) if is_secret else None
            if value and value["value"] and not _closes_string(line, value, source=True):
                yield value.span("value")


def _introduces_value(named: re.Match[str]) -> bool:
    """A space or a comma binds a value only after `--flag`, or in a `('name', 'value')` pair."""
    if named["name"].startswith("--") or not (named["space"] or named["comma"]):
        return True
    before = named.string[max(0, named.start() - 3) : named.start()].rstrip("\\'\"b")
    return bool(named["comma"]) and before.endswith("(")


def _closes_string(text: str, value: re.Match[str], source: bool) -> bool:
    """In `"password=" + typed`, the quote after the name ends a string and opens none."""
    is_lookup = text[value.start() : value.start("quote")].endswith(("[", "get(", "getenv("))
    return source and (is_lookup or text.count(value["quote"], 0, value.start("quote")) % 2 == 1)


def _bare_value(named: re.Match[str], secrecy: Secrecy, source: bool) -> re.Match[str] | None:
    text, start = named.string, named.end()
    if source and not in_string(text, start):
        return None  # Code, as in `login(password=typed)`.
    if named["tag"]:
        return _pattern(_TAG_VALUE).match(text, start)
    if named["colon"] and not _HEADERS.isdisjoint(words_of(named["name"])):
        return _pattern(_HEADER_VALUE).match(text, start)
    value = _pattern(_BARE_VALUE).match(text, start)
    if value and named["colon"] and secrecy < Secrecy.ALWAYS and len(value["value"]) < 8:
        return None  # "unexpected token: +"
    return value
