"""The secrets seen so far, and where they occur in other text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import orjson

from bulldogger.base.terminal import printable
from bulldogger.values.names import looks_random
from bulldogger.values.pairs import Span

SHORTEST = 4
LONGEST = 65_536

_SHORTEST_FRAGMENT = 8  # For a piece of a secret that is not next to a cut.
_SHORTEST_START = 10
_CLUE = 6
_FEW = 32  # Up to here one search for each secret beats one look-up for each position.

# How runners shorten the values in their messages, and how we do.
_CUT = r"\.\.\.|…|\[\d+ chars\]"
_PIECE = r"""[^\s'"]+"""
_EDGES = "\0 \n'\""


class KnownSecrets:
    def __init__(self) -> None:
        self.texts: set[str] = set()
        self.longest = 0
        self.has_numbers = False
        self._lengths: dict[str, set[int]] = {}  # By the first characters.
        self._starts: dict[str, str] = {}
        self._joined = bytearray(b"\0")

    def add(self, secret: str) -> bool:
        """Remember it, also as `repr`, JSON, bytes, URLs and names spell it. True if it is new."""
        if secret in self.texts or not SHORTEST <= len(secret) <= LONGEST:
            return False
        if len(secret) > _SHORTEST_START and looks_random(secret):
            self._starts[secret[:_SHORTEST_START]] = secret
        self.has_numbers |= secret.lstrip("-").isdecimal()
        encoded = secret.encode(errors="backslashreplace")
        quoted = re.sub(rb"[^\w.~-]", lambda match: b"%%%02X" % match[0][0], encoded).decode()
        as_bytes = (encoded.decode("latin-1"), repr(encoded)[2:-1])
        as_json = re.sub(r"\\x(..)", r"\\u00\1", ascii(secret)[1:-1]).replace('"', '\\"')
        escaped = (repr(secret)[1:-1], ascii(secret)[1:-1], as_json)
        # Decorators make test names of values in these two ways.
        as_names = {re.sub(shape, "_", secret).strip("_") for shape in (r"\W", r"(?a)\W+")}
        names = [name for name in as_names if not is_everyday(name)]
        for text in {secret, quoted, quoted.replace("%20", "+"), *escaped, *as_bytes, *names}:
            self.texts.add(text)
            self._lengths.setdefault(text[:SHORTEST], set()).add(len(text))
            self._joined += text.encode(errors="backslashreplace") + b"\0"
            self.longest = max(self.longest, len(text))
        return True

    def discard(self, secret: str) -> None:
        """For a plain word, which has one spelling."""
        self.texts.discard(secret)
        self._joined = self._joined.replace(b"\0%b\0" % secret.encode(), b"\0")

    def spans(self, text: str, *, in_name: bool = False) -> list[Span]:
        """`in_name` is for an identifier, in which an underscore parts words."""
        found = self._search_each(text) if len(self.texts) <= _FEW else self._look_up(text)
        if self._starts.get(text[:_SHORTEST_START], "").startswith(text) and text:
            found.append((0, len(text)))  # password[:16]
        return [(start, end) for start, end in found if _stands_out(text, start, end, in_name)]

    def clues(self) -> re.Pattern[bytes]:
        """Finds what `clues_to` gives for all the secrets."""
        return re.compile(_any_of(sorted(clues_to(self.texts))) if self.texts else b"(?!)")

    def fragment_spans(self, text: str) -> Iterator[Span]:
        """What is left of a secret in text that was cut before we saw it: `'S3CR...w7'`."""
        if not self.texts:
            return
        start = 0
        for cut in (*re.finditer(_CUT, text), None):
            end = cut.start() if cut else len(text)
            for piece in re.compile(_PIECE).finditer(text, start, end):
                before_cut = cut is not None and piece.end() == end
                after_cut = start > 0 and piece.start() == start
                yield from self._fragments(piece, before_cut, after_cut)
            start = cut.end() if cut else end

    def _fragments(self, piece: re.Match[str], before_cut: bool, after_cut: bool) -> Iterator[Span]:
        word = piece[0]
        if len(word) >= _SHORTEST_FRAGMENT and not word.isalpha() and self._within_one(word):
            yield piece.span()
            return
        if before_cut and after_cut and len(word) >= SHORTEST and self._within_one(word):
            yield piece.span()
        sizes = range(min(len(word), 200), SHORTEST - 1, -1)
        if before_cut and self._within_one(word[-SHORTEST:]):
            size = next((size for size in sizes if self._begins_one(word[-size:])), 0)
            if size:
                yield piece.end() - size, piece.end()
        if after_cut and self._within_one(word[:SHORTEST]):
            size = next((size for size in sizes if self._ends_one(word[:size])), 0)
            if size:
                yield piece.start(), piece.start() + size

    def _within_one(self, text: str) -> bool:
        return text.encode(errors="backslashreplace") in self._joined

    def _begins_one(self, text: str) -> bool:
        """Or one of its words: a piece ends at a space or a quote, which a secret may hold."""
        return any(self._within_one(edge + text) for edge in _EDGES)

    def _ends_one(self, text: str) -> bool:
        return any(self._within_one(text + edge) for edge in _EDGES)

    def _search_each(self, text: str) -> list[Span]:
        found = []
        for secret in tuple(self.texts):  # Another thread may add one.
            start = text.find(secret)
            while start >= 0:
                found.append((start, start + len(secret)))
                start = text.find(secret, start + 1)
        return found

    def _look_up(self, text: str) -> list[Span]:
        return [
            (start, start + length)
            for start in range(len(text) - SHORTEST + 1)
            for length in tuple(self._lengths.get(text[start : start + SHORTEST], ()))
            if text[start : start + length] in self.texts
        ]


def clues_to(secrets: Iterable[str]) -> list[bytes]:
    """The ends of each secret, as JSON spells them. A value that was cut may hold no more of it."""
    ends = {end for text in secrets for end in (text[:_CLUE], text[-_CLUE:])}
    return [orjson.dumps(printable(end))[1:-1] for end in ends]


def _any_of(texts: list[bytes]) -> bytes:
    """A pattern that branches byte by byte. A flat list would try thousands at each position."""
    if not texts[0]:  # They are sorted, and the shortest will do.
        return b""
    branches = [
        re.escape(first) + _any_of([text[1:] for text in group])
        for first, group in groupby(texts, key=lambda text: text[:1])
    ]
    return b"(?:%b)" % b"|".join(branches)


def is_everyday(text: str) -> bool:
    """Whether the text is short and plain enough to turn up by chance."""
    return len(text) < (12 if text.isalpha() else 8 if text.isdigit() else 6)


def _stands_out(text: str, start: int, end: int, in_name: bool) -> bool:
    """An everyday secret, like "test", must stand alone."""
    if not is_everyday(text[start:end]):
        return True
    around = text[max(start - 1, 0) : start] + text[end : end + 1]
    return not re.search(r"[^\W_]" if in_name else r"\w", around)
