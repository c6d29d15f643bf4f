"""Make a test's id as our files hold it. Its end is made from values, which may be secrets."""

import sys

from bulldogger.base.terminal import printable
from bulldogger.model.test_id import TestId, function_of, key_of
from bulldogger.project.layout import Project
from bulldogger.runners.events import Test
from bulldogger.values.names import may_be_key
from bulldogger.values.redact import REDACTED, Redactor
from bulldogger.values.walk import Walk

_LONGEST_SUFFIX = 10_000
_SEARCH = 2000  # Steps. An id is made from a parameter's nearest parts.


def identify(test: Test, project: Project, redactor: Redactor) -> TestId:
    runners_id, parameters = test.id or "", test.parameters()
    function, suffix = printable(runners_id.removesuffix(parameters.suffix)), ""
    if parameters.suffix and not parameters.are_known:
        suffix = f"[{REDACTED}]"
    elif parameters.suffix:
        walk = Walk(redactor)
        for values in parameters.values:
            walk.learn_names(values)
            walk.learn_labels(values, are_parameters=True)
            walk.search(*values.values())
        walk.go_on(_SEARCH)
        suffix = printable(redactor.scrub_name(parameters.suffix, _LONGEST_SUFFIX))
        if REDACTED in suffix:
            redactor.remember(parameters.respelled)
    module_file, name = _locate(function + suffix)
    file = module_file or test.file or test.details().file
    path = printable(project.relative(file)) if file else ""
    return TestId(key_of(runners_id, path), function, suffix, path, name)


def _locate(shown: str) -> tuple[str | None, str]:
    """The file, if a loaded module tells it, and the qualified name there."""
    if "::" in shown:
        return None, function_of(shown.partition("::")[2]).replace("::", ".")
    module = shown
    while module := module.rpartition(".")[0]:
        if module in sys.modules:
            return getattr(sys.modules[module], "__file__", None), shown[len(module) + 1 :]
    return None, ""


def rescrubbed_id(test_id: str, redactor: Redactor) -> str:
    """An id that we wrote earlier, less the secrets learnt since.

    Its function loses only what could be a key: a password may well be spelled `test_login`.
    """
    function = function_of(test_id)
    parameters = redactor.rescrub(test_id.removeprefix(function))
    for secret in [function[start:end] for start, end in redactor.known.spans(function)]:
        function = function.replace(secret, REDACTED) if may_be_key(secret) else function
    return function + parameters
