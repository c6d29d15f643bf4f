"""One capture's work, and how it makes sure that no text is written before its secrets are known.

A secret is often named in one place and shown in another. So a capture searches what it could
reach, and reads again if that taught it something. Nearly always a quick search is enough. A long
one is made only if the text has a word that could be a key; and where even that cannot finish,
such words are hidden, since unknown means unsafe.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from bulldogger.evidence.texts import has_possible_key, with_texts_changed, without_possible_keys
from bulldogger.model.documents import Json
from bulldogger.values.redact import Redactor
from bulldogger.values.walk import Walk

# In steps of the meter. All of it comes to about a second.
STEPS = 3_000_000
_LONG_SEARCH = 1_000_000
_ONE_READING = 400_000

UNSEARCHED = "too many values to search for secrets, so words that could be keys are hidden"
UNREAD = "too many values to read, so only the innermost frame has its locals"

T = TypeVar("T")


class Effort:
    """What the frames and causes of one capture share."""

    def __init__(self, redactor: Redactor, *, searches: bool = True) -> None:
        """A snapshot does not search: most are thrown away, and the others are searched later."""
        self.walk = Walk(redactor, STEPS)
        self.searches = searches
        self.messages: dict[int, str | None] = {}  # Each `str(error)`, so that it runs once.
        self.rendered: dict[int, Any] = {}  # Callers pass the same objects on.
        self.ran_out = False
        self._redactor = redactor
        self._searched: set[int] = set()
        self._stop = 0
        self._generation = 0  # The redactor's, as the last reading began.

    def is_new(self, holder: object) -> bool:
        """True once for each frame, module or code, which the capture keeps alive."""
        is_new = id(holder) not in self._searched
        self._searched.add(id(holder))
        return is_new

    def may_read_on(self) -> bool:
        self.ran_out |= self.walk.meter.left <= self._stop
        return not self.ran_out

    def settled(self, read: Callable[[], T]) -> T:
        """Read again while that teaches us a secret, which text made before then could hold."""
        self._redactor.learn_environment()
        for _ in range(3):
            result = self._reading(read)
            self.walk.go_on()
            if self._redactor.generation == self._generation:
                break
        return result

    def searched_body(self, read: Callable[[], Json]) -> Json:
        """The fields of a file, with all done that can be to keep secrets out of them."""
        body = self.settled(read)
        if not self.walk.is_complete and has_possible_key(body):
            self.walk.go_on(_LONG_SEARCH)
            if self._redactor.generation != self._generation:
                body = self._reading(read)
            if not self.walk.is_complete and has_possible_key(body):
                body = _degraded(with_texts_changed(body, without_possible_keys), UNSEARCHED)
        if self._redactor.generation != self._generation:  # The last reading taught us too.
            body = with_texts_changed(body, self._redactor.rescrub)
        return _degraded(body, UNREAD) if self.ran_out and "capture_error" not in body else body

    def _reading(self, read: Callable[[], T]) -> T:
        self._generation = self._redactor.generation
        self.rendered.clear()
        self.ran_out = False
        self._stop = max(self.walk.meter.left - _ONE_READING, 0)
        return read()


def _degraded(body: Json, reason: str) -> Json:
    mode = "missed" if body["capture_mode"] == "missed" else "degraded"
    return {**body, "capture_mode": mode, "capture_error": reason}
