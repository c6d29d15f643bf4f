"""What the options on a runner's command line are for."""

import enum
from collections.abc import Mapping
from typing import NamedTuple


class Role(enum.Enum):
    """An option that a runner does not list may change outcomes."""

    CHOOSES = enum.auto()  # Which tests run.
    ARRANGES = enum.auto()  # Their order, their workers, or the reports. A rerun wants none.
    HARMLESS = enum.auto()  # It changes no outcome, yet a rerun keeps it.
    CONFIGURES = enum.auto()  # Its value is a configuration file.


class Option(NamedTuple):
    role: Role
    takes_value: bool


Options = Mapping[str, Option]  # By the whole name, such as "--maxfail" or "-k".
