"""Spare a command the garbage collector."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def never_collected() -> Iterator[None]:
    """For work that leaves millions of objects, in a process that is about to end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or they would all be searched as the process ends.
        gc.enable()
