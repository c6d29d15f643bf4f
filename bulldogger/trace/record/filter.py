"""Which functions a trace records."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from types import FrameType

from bulldogger.host.frames import module_of
from bulldogger.project.layout import Project
from bulldogger.trace.code import function_name


class CallFilter:
    """A pattern is `PLACE`, `PLACE:FUNCTION` or `FUNCTION`; a place is a path or a module."""

    def __init__(self, project: Project, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._project = project
        self._include = [_split(pattern) for pattern in include]
        self._exclude = [_split(pattern) for pattern in exclude]

    def covers(self, frame: FrameType) -> bool:
        if self._include:
            is_included = any(self._matches(frame, *pattern) for pattern in self._include)
        else:
            is_included = self._project.owns(frame.f_code.co_filename)
        return is_included and not any(self._matches(frame, *each) for each in self._exclude)

    def _matches(self, frame: FrameType, place: str, function: str) -> bool:
        file, name = frame.f_code.co_filename, function_name(frame.f_code)
        if function and not _is_under(name, function, "."):
            return False
        module = module_of(frame)
        if not place or (module and _is_under(module, place, ".")):
            return True
        path = self._project.relative(file).replace("\\", "/")
        if "/" in place and (_is_under(path, place, "/") or _is_under(file, place, "/")):
            return True
        # Bare names are loose, so they reach no library: `tests` and `*.py` mean the project's.
        return self._project.owns(file) and (
            _is_under(f"/{path}", f"*/{place}", "/")
            or (not function and _is_under(f".{name}", f"*.{place}", "."))
        )


def _split(pattern: str) -> tuple[str, str]:
    place, _, function = pattern.replace("\\", "/").replace("::", ":").rpartition(":")
    if ":" not in pattern or "/" in function:  # No function, though perhaps a drive letter.
        place, function = pattern.replace("\\", "/"), ""
    return place.removeprefix("./").replace("**/", "*").rstrip("/"), function


def _is_under(name: str, pattern: str, separator: str) -> bool:
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}{separator}*")
