"""A test's id as our files hold it. Its end is made from parameters, which may be secrets."""

from bulldogger.runners.events import Details
from bulldogger.terminal import printable
from bulldogger.values.render import Renderer

_LONGEST_SUFFIX = 10_000


def redacted_id(test_id: str, details: Details, renderer: Renderer) -> str:
    for name, value in details.parameters.items():
        renderer.entry(name, value)  # Learns any secret, which the id may spell out.
    suffix = renderer.redactor.scrub(details.id_suffix, _LONGEST_SUFFIX)
    return printable(test_id.removesuffix(details.id_suffix) + suffix)
