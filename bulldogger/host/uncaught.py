"""Whether an exception is what ends the interpreter."""

import sys


def uncaught_exception() -> BaseException | None:
    """For an `atexit` function. Python has printed the exception by then, and left it in `sys`."""
    error: BaseException | None = getattr(sys, "last_value", None)
    trace = getattr(sys, "last_traceback", None)
    if trace is None or hasattr(sys, "ps1"):
        return None
    # pytest leaves a test's exception there too, for debuggers. That one never got to the top.
    outermost = trace.tb_frame
    is_top = outermost.f_code.co_name in ("<module>", "_run_module_as_main")
    return error if is_top and outermost.f_back is None else None
