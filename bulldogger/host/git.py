"""Ask git. Tests mock `subprocess` and pyfakefs breaks it, so we spawn by ourselves if we can."""

import contextlib
import os
import sys

from bulldogger.host.unpatched import LAUNCH_ENVIRON, exists, read_all, real

# A repository's own configuration can name a program as its file monitor.
_ONLY_LOOK = ("-c", "core.fsmonitor=false", "--no-optional-locks")


def git(folder: str, *arguments: str) -> bytes | None:
    """Its output. None if it fails, or if there is no git."""
    command = ["git", "-C", folder, *_ONLY_LOOK, *arguments]
    if sys.platform == "win32":
        import subprocess

        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, stderr=subprocess.DEVNULL, env=LAUNCH_ENVIRON)
        return None
    places = filter(None, LAUNCH_ENVIRON.get("PATH", os.defpath).split(os.pathsep))
    program = next(filter(exists, (real.join(place, "git") for place in places)), None)
    with contextlib.suppress(OSError):
        return _output_of(program, command) if program else None
    return None


def paths_in(listing: bytes | None) -> list[str]:
    """The fields of what git printed under `-z`."""
    return os.fsdecode(listing or b"").split("\0")[:-1]


def _output_of(program: str, command: list[str]) -> bytes | None:
    reader, writer = real.pipe()
    quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
    try:
        try:
            actions = [(os.POSIX_SPAWN_DUP2, writer, 1), quiet]
            pid = real.posix_spawn(program, command, LAUNCH_ENVIRON, file_actions=actions)
        finally:
            real.close(writer)
        output = read_all(reader)
        return output if real.waitpid(pid, 0)[1] == 0 else None
    finally:
        real.close(reader)
