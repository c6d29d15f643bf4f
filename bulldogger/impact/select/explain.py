"""Why a test is in a selection, or is not."""

from collections.abc import Collection
from dataclasses import dataclass

from bulldogger.base.errors import UserError
from bulldogger.impact.select.rules import names
from bulldogger.model.documents import Json


@dataclass(frozen=True)
class Verdict:
    id: str
    selected: bool
    reasons: list[str]
    chains: list[list[Json]]


def matching(wanted: str, ids: Collection[str]) -> list[str]:
    """The test with that id; or those under it; or those with it in their ids, in any case."""
    found = (
        [each for each in ids if each == wanted]
        or [each for each in ids if names(wanted, each, each)]
        or [each for each in ids if wanted.lower() in each.lower()]
    )
    return sorted(found) if wanted else []


def verdicts(wanted: str, selection: Json) -> list[Verdict]:
    """`selection` is as `log.document_of` gives it."""
    chosen = {test_id: (why, chains) for test_id, why, chains in selection["selected"]}
    found = matching(wanted, {*chosen, *selection["skipped"]})
    if not found and selection["run_all"]:
        return [Verdict(wanted, True, [f"everything runs: {selection['run_all']}"], [])]
    if not found:
        raise no_such_test(wanted)
    changes = len(selection["changed"])
    unaffected = (
        f"it is up to date, and relies on none of the changes ({changes})"
        if changes
        else "it is up to date, and nothing has changed"
    )
    return [
        Verdict(each, True, chosen[each][0], [selection["chains"][n] for n in chosen[each][1]])
        if each in chosen
        else Verdict(each, False, [unaffected], [])
        for each in found
    ]


def no_such_test(wanted: str) -> UserError:
    return UserError(
        "unknown_test",
        f"No recorded test matches {wanted!r}. A test that is not on record always runs.",
        "Give its id as the runner prints it, or a part of that.",
    )
