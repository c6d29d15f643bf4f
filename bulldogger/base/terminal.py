"""Text for people: colour, plurals, and users' text made safe for a file or a terminal."""

import os
import re
from dataclasses import dataclass
from typing import TextIO

# Control characters other than the newline, and those that reorder text.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """A plain `str` that UTF-8 can hold: lone surrogates become escapes."""
    if type(text) is str and text.isascii():
        return text
    return str.encode(text, errors="backslashreplace").decode()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plain(text: object) -> str:
    """Users' text with anything that a terminal would obey written as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def one_line(text: object, width: int) -> str:
    """The text on one line of at most `width` characters."""
    line = plain(re.sub(r"\s*\n\s*", " ", str(text).strip()))  # Other spaces may be the bug.
    return line if len(line) <= width else line[: width - 1] + "…"


@dataclass(frozen=True)
class Style:
    """Each method makes its text safe, so do not nest them."""

    colour: bool

    @classmethod
    def of(cls, stream: TextIO) -> "Style":
        refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return cls(colour=stream.isatty() and not refused)

    def bold(self, text: object) -> str:
        return self._paint("1", text)

    def dim(self, text: object) -> str:
        return self._paint("2", text)

    def red(self, text: object) -> str:
        return self._paint("31", text)

    def green(self, text: object) -> str:
        return self._paint("32", text)

    def yellow(self, text: object) -> str:
        return self._paint("33", text)

    def cyan(self, text: object) -> str:
        return self._paint("36", text)

    def _paint(self, code: str, text: object) -> str:
        return f"\x1b[{code}m{plain(text)}\x1b[0m" if self.colour else plain(text)
