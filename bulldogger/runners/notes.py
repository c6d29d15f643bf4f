"""Get our lines into a runner's output, as a note on the exception."""

from bulldogger.values.classes import instance_dict
from bulldogger.values.exceptions import notes_of

NOTE_PREFIX = "bulldogger evidence: "


def attach_note(error: BaseException, lines: str) -> None:
    """Like `add_note`, which a frozen dataclass refuses. Replaces our note from another test."""
    attributes = instance_dict(error)
    notes = attributes.get("__notes__", [])
    if lines and type(notes) is list:
        kept = [note for note in notes if type(note) is not str or not note.startswith(NOTE_PREFIX)]
        attributes["__notes__"] = [*kept, lines]


def detach_note(error: BaseException) -> None:
    """Once the runner has printed it: a later test may look at the same exception."""
    attributes = instance_dict(error)
    attributes["__notes__"].remove(our_note(error))
    if not attributes["__notes__"]:
        del attributes["__notes__"]


def our_note(error: object) -> str | None:
    """For runners that do not print notes."""
    notes = notes_of(error) if isinstance(error, BaseException) else ()
    return next((note for note in notes if note.startswith(NOTE_PREFIX)), None)
