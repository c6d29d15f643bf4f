"""Which test something is about."""

import hashlib
from typing import NamedTuple


class TestId(NamedTuple):
    """Made by the hub alone. Nothing in it holds a secret, so any part may be written.

    For pytest's `tests/test_shop.py::Login::test_it[ann-hunter22]`, `function` is all before the
    bracket, `suffix` is `[ann-[REDACTED]]`, and `name` is `Login.test_it`.
    """

    key: str  # The same in every run, and different for each case of a function.
    function: str  # The part of the runner's id that the test's author wrote.
    suffix: str  # The part that was made from values.
    file: str  # From the project's root; empty if unknown.
    name: str  # The qualified name in that file.

    @property
    def shown(self) -> str:
        return self.function + self.suffix


def key_of(runners_id: str, file: str) -> str:
    """A digest, since an id may spell out a secret. Two files can hold one id, as `__main__`."""
    text = f"{file} {runners_id}".encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=8).hexdigest()


def function_of(shown: str) -> str:
    """For an id that was read from a file: all but its parameters in brackets."""
    return shown.partition("[")[0]
