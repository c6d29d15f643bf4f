"""What a file holds when there is no reading the failure's values."""

from collections.abc import Sequence

from bulldogger.base.terminal import printable
from bulldogger.evidence.stack import Sieve, places_in
from bulldogger.model.documents import Json
from bulldogger.project.layout import Project
from bulldogger.runners.events import Failure
from bulldogger.values.classes import class_name, full_class_name
from bulldogger.values.exceptions import traceback_of


def missed(exception: Json, reason: str) -> Json:
    return {
        "capture_mode": "missed",
        "frames_unavailable_reason": reason,
        "exception": exception,
        "frames": [],
        "causes": [],
    }


def stand_in_exception(name: str, message: str, backtrace: Sequence[str] = ()) -> Json:
    return {
        "class": name,
        "qualified_class": name,
        "message": message,
        "backtrace": [*backtrace],
        "notes": [],
    }


def places_only(failure: Failure, project: Project, sieve: Sieve) -> Json:
    """After a fault of ours we do not know the secrets, so there is no value, message or source."""
    places = sieve.relevant(places_in(failure.traceback or traceback_of(failure.error)), None)
    frames: list[Json] = []
    for position in sieve.kept(places, None):
        code = places[position].frame.f_code
        frames.append(
            {
                "index": len(frames),
                "path": printable(project.relative(code.co_filename)),
                "line": places[position].line,
                "label": printable(code.co_qualname),
                "source": None,
                "app": project.owns(code.co_filename),
                "locals_unavailable": True,
            }
        )
    backtrace = [f"{each['path']}:{each['line']} in {each['label']}" for each in frames]
    exception = stand_in_exception(class_name(type(failure.error)), "", backtrace)
    exception["qualified_class"] = full_class_name(type(failure.error))
    if not frames:
        return missed(exception, "capture_failed")
    return {"capture_mode": "degraded", "exception": exception, "frames": frames, "causes": []}


def class_only(failure: Failure) -> Json:
    return missed(stand_in_exception(class_name(type(failure.error)), ""), "capture_failed")
