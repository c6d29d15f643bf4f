"""A test's id as our files hold it. Its end is made from parameters, which may be secrets."""

from typing import NamedTuple

from bulldogger.runners.events import Test
from bulldogger.terminal import printable
from bulldogger.values.names import may_be_key
from bulldogger.values.redact import REDACTED, Redactor
from bulldogger.values.walk import Walk

_LONGEST_SUFFIX = 10_000
_SEARCH = 2000  # Steps. An id is made from a parameter's nearest parts.


class ShownId(NamedTuple):
    function: str  # The part that the test's author wrote.
    suffix: str

    @property
    def text(self) -> str:
        return self.function + self.suffix

    def blinded(self) -> "ShownId":
        """For when we cannot tell whether the parameters are secrets."""
        return self._replace(suffix=self.suffix and f"[{REDACTED}]")


def shown_id(test: Test, redactor: Redactor) -> ShownId:
    parameters = test.parameters()
    function = printable((test.id or "").removesuffix(parameters.suffix))
    if not parameters.suffix:
        return ShownId(function, "")
    walk = Walk(redactor)
    for values in parameters.values:
        walk.learn_names(values)
        walk.learn_labels(values, are_parameters=True)
        walk.search(*values.values())
    walk.go_on(_SEARCH)
    return ShownId(function, printable(redactor.scrub_name(parameters.suffix, _LONGEST_SUFFIX)))


def function_of(test_id: str) -> str:
    """The id without its parameters in brackets, for when the test itself is not at hand."""
    return test_id.partition("[")[0]


def rescrubbed_id(test_id: str, redactor: Redactor) -> str:
    """An id that we wrote earlier, less the secrets learnt since.

    Its function loses only what could be a key: a password may well be spelled `test_login`.
    """
    function = function_of(test_id)
    parameters = redactor.rescrub(test_id.removeprefix(function))
    for secret in [function[start:end] for start, end in redactor.known.spans(function)]:
        function = function.replace(secret, REDACTED) if may_be_key(secret) else function
    return function + parameters
