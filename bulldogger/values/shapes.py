"""Find secrets in text by their shape: URL credentials, tokens, keys, and named values."""

from collections.abc import Iterator

from bulldogger.values.columns import inserted_secrets
from bulldogger.values.names import Names, Secrecy, looks_random
from bulldogger.values.pairs import Span, pair_spans, pattern

_USERINFO = (
    r"""(?:://|(?:^|[\s'"=(])(?![A-Z][a-z]+:|mailto:))[\w.%+~@-]{0,100}:(?!//|\d+[/?#])"""
    r"""([^\s'"@]{1,500}(?:@[^\s'"@?,]{0,200}){0,5})(?<!/)@(?=[\w\[])(?!sha256:)"""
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

# Each applies where the lower-cased text has that word.
_IN_COMMANDS = {
    "curl": r"""\s(?:-u|--user)[ =]['"]?[^\s:]{1,100}:([^\s'"]+)""",
    "mysql": r"""\s['"]?-p([^\s'"]+)""",
    "identified": r"(?i)IDENTIFIED (?:WITH \w+ )?BY \\?'([^'\\]+)",
    "password ": r"(?:[A-Z] PASSWORD \\?'|login \S{1,100}\s+password )([^'\s\\]+)",
}
# How pydantic quotes a field's input: in its message, and in the JSON that FastAPI answers with.
_VALIDATED = (
    r"(?<!\w)(\w{1,100})(?:\n|\\n)  [^\n]{0,300}?\[type=\w+, input_value=b?\\?['\"]"
    r"(.{1,300}?)\\?['\"], input_type=",
    r"""['"](\w{1,100})\\?['"],?[\])], ?\\?['"]msg\\?['"].{0,300}?['"]input\\?['"]: ?\\?['"]"""
    r"""(.{1,500}?)(?:\\?['"][,}]|$)""",
)
_HINT = (
    r"pass|pw|secret|token|key|auth|cookie|cred|sess|jwt|sig|access|refresh|curl|mysql|identified"
)


def secret_spans(text: str, names: Names) -> Iterator[Span]:
    if "@" in text and ":" in text:
        yield from _spans(_USERINFO, text)
        yield from (
            span for span in _spans(_TOKEN_AS_USER, text) if looks_random(text[slice(*span)])
        )
    if len(text) >= _SHORTEST_PREFIXED_KEY:
        if max(map(len, text.split(" "))) >= _SHORTEST_PREFIXED_KEY:
            yield from _spans(_PREFIXED_KEY, text)
        if "eyJ" in text:
            yield from _spans(_JWT, text)
        if "PRIVATE KEY" in text:
            yield from _spans(_PEM, text)
    lower = text.lower()
    if "bearer" in lower or "basic" in lower:
        yield from (span for span in _spans(_SCHEME_AND_TOKEN, text) if not _is_word(text, span))
    if has_hint(lower, names):
        yield from pair_spans(text, names)
        yield from inserted_secrets(text, names) if "values" in lower else ()
        for shape in _VALIDATED if "input" in lower else ():
            found = pattern(shape).finditer(text)
            yield from (each.span(2) for each in found if names[each[1]] >= Secrecy.WHEN_TEXT)
        for word, shape in _IN_COMMANDS.items():
            yield from _spans(shape, text) if word in lower else ()


def has_hint(lower: str, names: Names) -> bool:
    """A quick look at lower-cased text. If False, no secret's name is in it."""
    return bool(names.patterns) or pattern(_HINT).search(lower) is not None


def _spans(shape: str, text: str) -> list[Span]:
    return [match.span(1) for match in pattern(shape).finditer(text)]


def _is_word(text: str, span: Span) -> bool:
    word = text[slice(*span)].rstrip(".")
    return word.isalpha() and word[1:].islower()
