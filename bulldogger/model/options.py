"""What the options on a runner's command line are for. Reruns and selection both ask.

An option is known by its whole name only: a project's own `--distance-unit` has nothing to do with
xdist's `--dist`. One that its runner does not list may change outcomes.
"""

import enum
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple


class Purpose(enum.Enum):
    CHOOSES = enum.auto()  # Which tests run.
    ARRANGES = enum.auto()  # Their order, their workers, or the reports. A rerun wants none.
    HARMLESS = enum.auto()  # It changes no outcome, yet a rerun keeps it.
    CONFIGURES = enum.auto()  # Its value is a configuration file.
    MATTERS = enum.auto()  # It may change outcomes.


class Option(NamedTuple):
    purpose: Purpose
    needs_value: bool = False
    may_have_value: bool = False  # The next word is its value, unless that is an option.
    plugin: str = ""  # The package that adds it. Without that, the name is the project's to use.


Options = Mapping[str, Option]  # By the whole name, such as "--maxfail" or "-k".


class Argument(NamedTuple):
    """An option with its value. A word that is no option has a value, and no name or purpose."""

    name: str
    value: str | None
    purpose: Purpose | None
    words: list[str]  # As it was spelled.


def option_table(plugin: str = "", /, **names: str) -> Options:
    """As in `chooses="-k= --lf"`. After a name, `=` means a value, and `?` an optional one."""
    return {
        name.rstrip("=?"): Option(
            Purpose[purpose.upper()], name[-1] == "=", name[-1] == "?", plugin
        )
        for purpose, listed in names.items()
        for name in listed.split()
    }


VERBOSITY = option_table(arranges="-v --verbose -q --quiet")


def read_arguments(words: Sequence[str], options: Options) -> Iterator[Argument]:
    """We cannot tell whether an unknown option takes the next word, so that comes by itself."""
    options = {
        name: each
        for name, each in options.items()
        if not each.plugin or each.plugin in sys.modules
    }
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        if not word.startswith("-"):
            yield Argument("", word, None, [word])
            continue
        is_long = word.startswith("--")
        name = word.partition("=")[0] if is_long else word[:2]
        option, rest = options.get(name, Option(Purpose.MATTERS)), word[len(name) :]
        is_flag = name in options and not (option.needs_value or option.may_have_value)
        if rest and is_flag and not is_long:  # As in `-svk NAME`.
            waiting.append(f"-{rest}")
            yield Argument(name, None, option.purpose, [name])
        elif rest:
            yield Argument(name, rest.removeprefix("="), option.purpose, [word])
        elif waiting and (option.needs_value or (option.may_have_value and waiting[-1][:1] != "-")):
            value = waiting.pop()
            yield Argument(name, value, option.purpose, [word, value])
        else:
            yield Argument(name, None, option.purpose, [word])
