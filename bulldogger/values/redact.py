"""Hide secrets in text: by name, by shape, and by having seen them before."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bulldogger.host.unpatched import real
from bulldogger.values.columns import Columns, columns_in, is_statement
from bulldogger.values.known import LONGEST, KnownSecrets, is_everyday
from bulldogger.values.literals import literals_in
from bulldogger.values.names import Names, Secrecy, is_plain_words, is_secrets_name, looks_random
from bulldogger.values.pairs import Span
from bulldogger.values.shapes import has_hint, secret_spans

REDACTED = "[REDACTED]"

_LOOK_AHEAD = 600  # Read past a cut, so that a secret that straddles it is still recognised.
_CLEAN_TEXTS = 5000
_LONGEST_CLEAN_TEXT = 300
# Tests use words such as "admin" and "postgres" as passwords, and for everything else. A word of
# up to this many letters is hidden only in the tests that use it as a secret.
_LONGEST_COMMON_WORD = 8


class Redactor:
    """One for each process, since a secret once seen stays hidden."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.names = Names(patterns)
        self.known = KnownSecrets()
        # Goes up with each new secret. Text made before that must be made or scrubbed again.
        self.generation = 0
        # Short texts found to hold no secret, for callers that want to skip the call.
        self.clean: set[str] = set()
        self.columns = Columns(self.names)
        # The secrets that outlast their test, in the order learnt.
        self.lasting: list[str] = []
        self._passing: set[str] = set()
        self._environment: object = None

    def new_test(self) -> None:
        """Forget what was a secret only where the last test used it."""
        self.columns.forget()
        if self._passing:
            self._environment = None
        while self._passing:
            self.known.discard(self._passing.pop())

    def hides(self, name: str, value: Any) -> bool:
        """Whether this name makes this value a secret."""
        secrecy = self.names[name]
        if secrecy is Secrecy.ALWAYS:
            return True
        if secrecy is Secrecy.WHEN_TEXT and type(value) is tuple and len(value) == 2:
            return name.lower().endswith("auth") and as_text(value[1], 1) is not None
        text = as_text(value, 200) if secrecy else None
        return bool(text) and (secrecy is Secrecy.WHEN_TEXT or looks_random(text or ""))

    def remember(self, secret: str, *, certain: bool = True) -> None:
        """Hide this text from now on. An uncertain one must not be an everyday word."""
        if not certain and (is_everyday(secret) or " " in secret):
            return
        if secret in self.known.texts and secret not in self._passing:
            return
        lines = [line for line in secret.splitlines()[:200] if looks_random(line.strip())]
        for text in {secret, *map(str.strip, [secret, *lines])}:
            self._add(text, lasts=len(text) > _LONGEST_COMMON_WORD or not text.strip().isalpha())

    def remember_in_test(self, secret: str) -> None:
        """For what is likely a secret. If it is plain words, it is hidden in this test only."""
        if is_everyday(secret) or is_plain_words(secret):
            self._add(secret, lasts=False)
        else:
            self.remember(secret)

    def learn_columns(self, text: str) -> None:
        """If the text is SQL, note which columns of its rows are secret."""
        for columns in columns_in(text) if is_statement(text) and self._has_hint(text) else ():
            self.generation += self.columns.learn(columns, is_in_use=True)

    def learn_environment(self, environ: Mapping[str, str] = real.environ) -> None:
        """Remember the secrets among the variables. Cheap while they have not changed."""
        raw = getattr(environ, "_data", environ)  # Undecoded, and so quick to compare.
        if raw == self._environment:
            return
        self._environment = dict(raw)
        for name, value in dict(environ).items():
            # Short values are switches, as in USE_TOKEN=true.
            if len(value) >= 6 and self.hides(name, value):
                self.remember(value, certain=self.names.is_certain(name))
            self.scrub(value, 2000)

    def scrub(self, text: str, limit: int | None = None) -> str:
        """The text, or its first `limit` characters, with each secret replaced."""
        if limit is None or len(text) <= limit:
            if text in self.clean:
                return text
            spans = self._spans(text)
            if not spans and len(text) <= _LONGEST_CLEAN_TEXT:
                if len(self.clean) > _CLEAN_TEXTS:
                    self.clean.clear()
                self.clean.add(text)
            return _replace(text, spans)
        return _replace(text[:limit], self._spans(self._window(text, limit)))

    def scrub_source(self, line: str, limit: int = 100_000) -> str:
        """A line of code. `password="x"` loses its value; `password=typed` stays readable."""
        window = self._window(line, limit)
        spans = []
        for (start, end), is_secret, is_certain in literals_in(window, self.names):
            if is_certain:
                self.remember(window[start:end], certain=False)
            inside = [(0, end - start)] if is_secret else self._spans(window[start:end])
            spans += [(start + first, start + last) for first, last in inside]
        # Where the password is "password", the variable of that name is still only code.
        spans += [
            span for span in self.known.spans(window) if not window[slice(*span)].isidentifier()
        ]
        return _replace(line[:limit], spans)

    def scrub_command(self, text: str) -> str:
        """For text that must still work, and so keeps a secret that is also an everyday word."""
        known = [span for span in self.known.spans(text) if not is_everyday(text[slice(*span)])]
        return _replace(text, [*secret_spans(text, self.names), *known])

    def scrub_message(self, text: str, limit: int) -> str:
        """Like `scrub`, for text in which a runner may already have cut a secret in two."""
        window = self._window(text, limit)
        return _replace(text[:limit], [*self._spans(window), *self.known.fragment_spans(window)])

    def scrub_name(self, name: str, limit: int) -> str:
        """The part of a test's id that was made from values: `_0_hunter22`, or `[ann-3]`."""
        window = self._window(name, limit)
        spans = [*self._spans(window), *self.known.spans(window, in_name=name[:1] != "[")]
        return _replace(name[:limit], spans)

    def rescrub(self, rendered: str) -> str:
        """Text that we rendered earlier, less the secrets learnt since."""
        spans = [*self.known.spans(rendered), *self.known.fragment_spans(rendered)]
        return _replace(rendered, spans)

    def _add(self, text: str, *, lasts: bool) -> None:
        is_new = REDACTED not in text and not is_secrets_name(text) and self.known.add(text)
        if is_new:
            self.clean.clear()
            self.generation += 1
        if lasts and (is_new or text in self._passing):
            self._passing.discard(text)
            self.lasting.append(text)
        elif is_new:
            self._passing.add(text)

    def _has_hint(self, text: str) -> bool:
        return has_hint(text[:10_000].lower(), self.names)

    def _window(self, text: str, limit: int) -> str:
        return text[: limit + max(_LOOK_AHEAD, self.known.longest)]

    def _spans(self, text: str) -> list[Span]:
        # No shape fits in a short word.
        is_word = len(text) < 19 and text.isidentifier()
        spans = [] if is_word else list(secret_spans(text, self.names))
        for start, end in spans:
            self.remember(text[start:end], certain=False)
        if self.known.texts:
            spans += self.known.spans(text)
        return spans


def as_text(value: Any, limit: int = LONGEST + 1) -> str | None:
    """The start of a string or of bytes as a plain `str`, whatever its subclass overrides."""
    cls = type(value)
    if issubclass(cls, str):
        return str.__getitem__(value, slice(limit))
    if issubclass(cls, bytes):
        return bytes.__getitem__(value, slice(limit)).decode("latin-1")
    if issubclass(cls, bytearray):
        return bytearray.__getitem__(value, slice(limit)).decode("latin-1")
    return None


def _replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= len(text):
            break
        if start > position or not pieces:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(pieces) + text[position:] if pieces else text
