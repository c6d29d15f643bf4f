"""Which names suggest a secret, and which text reads like one."""

import enum
import fnmatch
import itertools
import re
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Matched as endings too, for names such as PGPASSWORD.
_SECRET_ENDINGS = ("password", "passwords", "passwd", "passphrase", "secret", "secrets")
_SECRET_WORDS = frozenset(
    ("credential", "credentials", "creds", "authorization", "authorisation", "cookie", "cookies")
)
_QUALIFIERS = {
    "key": "api private secret access signing encryption master ssh auth license",
    "token": "api access auth bearer csrf csrfmiddleware id jwt oauth refresh session xsrf",
    "pass": "admin db mail mysql pg redis smtp user",
}
_SECRET_COMPOUNDS = frozenset(
    qualifier + noun + plural
    for noun, qualifiers in _QUALIFIERS.items()
    for qualifier in qualifiers.split()
    for plural in ("", "s")
)
_SECRET_AS_TEXT = ("session", "pass", "authheader")
_SECRET_IF_RANDOM = ("sessionid", "sessiondata", "sig", "access", "refresh")
_PUBLIC_KEYS = frozenset(
    ("cache", "foreign", "hash", "idempotency", "lookup", "partition", "primary", "public", "sort")
)
# Variables that hold what the one before them names, as in `set(key, value)`.
VALUE_NAMES = ("value", "val", "v")
_DESCRIBING_WORDS = frozenset(
    (
        *("name", "names", "field", "fields", "label", "type", "class", "length", "size", "count"),
        *("age", "timeout", "lifetime", "domain", "path", "file", "dir", "prefix", "samesite"),
        *("validators", "hashers", "backend", "backends", "classes", "template", "message"),
    )
)
_SENTENCE = r"[A-Z][a-z']*[ .][\w .,:!'\u2019\"()/%{}-]+"
_COMPLAINT = (
    r"(?i)\b(?:required|missing|blank|empty|must|should|may not|cannot|valid|invalid|incorrect"
    r"|wrong|too (?:short|long|common|weak|similar)|at (?:least|most)|m(?:in|ax)imum|match"
    r"|entirely numeric|no more than|not allowed|expired)\b"
)
_LETTERS_AND_DIGITS = r"(?<![^\W_])(?!0x)(?=\d*[^\W\d_])(?=[^\W\d_]*\d)[^\W_]{7}"
_LONGEST_NAME = 100
_CACHE_SIZE = 20_000


class Secrecy(enum.IntEnum):
    NONE = 0
    WHEN_RANDOM = 1
    WHEN_TEXT = 2
    ALWAYS = 3


def words_of(name: str) -> list[str]:
    """The words of a name in any style: `clientSecret`, `CLIENT_SECRET`, `X-Client-Secret`."""
    return [word.lower() for word in _WORD.findall(name)]


def _is_secret_word(word: str) -> bool:
    return word.endswith(_SECRET_ENDINGS) or word in _SECRET_WORDS or word in _SECRET_COMPOUNDS


def secrecy_of(name: str) -> Secrecy:
    words = words_of(name)
    if not words or name == "PWD":  # The shell's working folder.
        return Secrecy.NONE
    pairs = (first + second for first, second in itertools.pairwise(words))
    if any(map(_is_secret_word, (*words, *pairs))) or (len(words) > 1 and words[-1] == "token"):
        return Secrecy.ALWAYS
    joined = "".join(words)
    if words[-1] in ("token", "auth", "pwd", "pw", "jwt") or joined in _SECRET_AS_TEXT:
        return Secrecy.WHEN_TEXT
    is_key = words[-1] == "key" and _PUBLIC_KEYS.isdisjoint(words)
    if is_key or "token" in words or words[-1] == "signature" or joined in _SECRET_IF_RANDOM:
        return Secrecy.WHEN_RANDOM
    return Secrecy.NONE


class Names(dict[str, Secrecy]):
    """`names[name]` is its secrecy, with the user's patterns applied. A hit costs one look-up."""

    def __init__(self, patterns: Sequence[str]) -> None:
        super().__init__()
        self.patterns = [_as_glob(pattern) for pattern in patterns]

    def __missing__(self, name: str) -> Secrecy:
        if len(name) > _LONGEST_NAME:
            return Secrecy.NONE
        if len(self) > _CACHE_SIZE:
            self.clear()
        secrecy = self[name] = Secrecy.ALWAYS if self._listed(name) else secrecy_of(name)
        return secrecy

    def is_certain(self, name: str) -> bool:
        """Whether the value is the secret itself. `password_length` only tells of one."""
        words = words_of(name)
        endings = ("".join(words[-1:]), "".join(words[-2:]))
        return any(map(_is_secret_word, endings)) or self._listed(name)

    def _listed(self, name: str) -> bool:
        if not self.patterns:
            return False
        spellings = (name.lower(), "_".join(words_of(name)), f"_{'_'.join(words_of(name))}_")
        return any(fnmatch.fnmatchcase(each, glob) for glob in self.patterns for each in spellings)


def _as_glob(pattern: str) -> str:
    """A pattern without wildcards matches whole words in any style, like the built-in names."""
    if any(mark in pattern for mark in "*?[") or not words_of(pattern):
        return pattern.lower()
    return f"*_{'_'.join(words_of(pattern))}_*"


def looks_random(text: str) -> bool:
    """Whether the text reads like a generated key, not like words, a path or a date."""
    text = text[:200]
    if len(text) < 12 or " " in text:
        return False
    kinds = [
        0 if character.isdigit() else 1 if character.islower() else 2
        for character in text
        if character.isalnum()
    ]
    changes = sum(first != second for first, second in itertools.pairwise(kinds))
    # CamelCase words change kind often too, so text without digits must do it more.
    return changes >= len(text) * (0.25 if 0 in kinds else 0.45)


def may_be_key(text: str) -> bool:
    """Wider than `looks_random`: also a word of letters and digits, such as `hunter2`."""
    return looks_random(text) or re.search(_LETTERS_AND_DIGITS, text[:200]) is not None


def only_describes(name: str) -> bool:
    """`SESSION_COOKIE_DOMAIN` and `password_length` tell of a secret, and hold none of it."""
    return "".join(words_of(name)[-1:]) in _DESCRIBING_WORDS


def is_dotted_name(text: str) -> bool:
    """A module, host or file, as in `{"auth": "shop.auth.backends"}`."""
    return re.fullmatch(r"[a-z_]*(?:[./][a-zA-Z_][\w-]*)+/?", text[:200]) is not None and (
        not may_be_key(text)
    )


def is_plain_words(text: str) -> bool:
    """As a field's name or an error's code is: `too_short_error`."""
    return re.fullmatch(r"[a-z]+(?:_[a-z]+)+", text[:200]) is not None


def is_secrets_name(text: str) -> bool:
    """`password` or `Token`. Tests use these as values too, but nobody's secret is in them."""
    word = text.strip().lower().replace("_", "")
    return word in (*_SECRET_ENDINGS, *_SECRET_WORDS, *_SECRET_COMPOUNDS, *_SECRET_AS_TEXT, "token")


def is_complaint(text: str) -> bool:
    """Whether it reads like a validator's message, such as "This field is required"."""
    return (
        " " in text
        and re.fullmatch(_SENTENCE, text[:300]) is not None
        and re.search(_COMPLAINT, text) is not None
        and not any(map(may_be_key, text.split()))
    )
