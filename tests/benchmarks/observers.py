"""Runs inside the benchmark's environment: one tool around a loop, or around a suite's tests.

python observers.py TOOL loop CALLS
python observers.py TOOL suite PACKAGE_FOLDER [TARGET...]

Prints the CPU seconds from the tool's start until what it saw is saved, and how many calls it saw.
"""

import contextlib
import functools
import json
import os
import re
import sys
import time
from pathlib import Path


class Plain:
    """A tool that follows only the calls beneath its start also has `around(test)`."""

    def __init__(self, folder, targets):
        pass

    def whole_run(self):
        return contextlib.nullcontext()

    def calls(self):
        return 0


class Probe(Plain):
    def __init__(self, folder, targets):
        import bulldogger.trace.probe.lookup
        import bulldogger.trace.probe.session

        self.probe = bulldogger.probe(*targets)

    def whole_run(self):
        return self.probe

    def calls(self):
        methods = json.loads(self.probe.path.read_bytes())["methods"]
        return sum(method["calls"] for method in methods.values())


class ProbeOfOtherCode(Probe):
    def __init__(self, folder, targets):
        super().__init__(folder, ["colorsys:rgb_to_hls"])


class MonkeyType(Plain):
    """Types only, and kept in memory: its store is left out."""

    def __init__(self, folder, targets):
        from monkeytype.tracing import trace_calls

        self.traces = []
        self.log = self.traces.append
        self.tracing = trace_calls(self, 0, lambda code: code.co_filename.startswith(folder))

    def flush(self):
        pass

    def whole_run(self):
        return self.tracing

    def calls(self):
        return len(self.traces)


class Record(Plain):
    def __init__(self, folder, targets):
        import bulldogger.trace.record.session

        self.recording = bulldogger.record(max_mb=10_000)

    def whole_run(self):
        return self.recording

    def calls(self):
        return count_and_remove(self.recording.path, rb'"event":"call"')


class VizTracer(Plain):
    def __init__(self, folder, targets):
        import viztracer

        self.tracer = viztracer.VizTracer(
            tracer_entries=3_000_000,
            include_files=[os.getcwd()],
            ignore_c_function=True,
            log_func_args=True,
            log_func_retval=True,
            file_info=False,
            verbose=0,
        )

    @contextlib.contextmanager
    def whole_run(self):
        yield
        self.tracer.save("viztracer.json")

    def around(self, test):
        def traced(*args, **kwargs):
            self.tracer.start()
            try:
                return test(*args, **kwargs)
            finally:
                self.tracer.stop()

        return traced

    def calls(self):
        return count_and_remove("viztracer.json", rb'"ph": ?"X"')


class PySnooper(Plain):
    """It would take hours on a suite, so it stops after some lines."""

    lines_left = 300_000

    @contextlib.contextmanager
    def whole_run(self):
        import pysnooper

        with open("snoop.log", "w", errors="replace") as self.log:
            self.snoop = pysnooper.snoop(self.write, depth=100, color=False)
            yield

    def around(self, test):
        snooped = self.snoop(test)
        return lambda *args, **kwargs: (snooped if self.lines_left > 0 else test)(*args, **kwargs)

    def write(self, line):
        self.log.write(line)
        self.lines_left -= 1
        if self.lines_left <= 0:
            sys.settrace(None)

    def calls(self):
        return count_and_remove("snoop.log", rb":\d\d\.\d{6} call ")


def count_and_remove(path, pattern):
    with open(path, "rb") as file:
        found = sum(len(re.findall(pattern, line)) for line in file)
    os.unlink(path)
    return found


def run_loop(tool, loop, calls):
    getattr(tool, "around", lambda function: function)(loop)(calls)


def run_suite(tool):
    import pytest

    class Plugin:
        def pytest_collection_modifyitems(self, items):
            for item in items if hasattr(tool, "around") else ():
                if isinstance(item, pytest.Function):
                    item.obj = functools.wraps(item.obj)(tool.around(item.obj))

    pytest.main(["-q", "--tb=no", "-p", "no:cacheprovider", "tests"], [Plugin()])


def main(name, work, *details):
    sys.path.insert(0, os.getcwd())
    if work == "loop":
        from subject import loop

        tool = globals()[name](os.getcwd(), ["subject:price"])
        run = functools.partial(run_loop, tool, loop, int(details[0]))
    else:
        import pytest  # noqa: F401  Its import is not part of the work.

        tool = globals()[name](str(Path(details[0]).resolve()), details[1:])
        run = functools.partial(run_suite, tool)
    started = time.process_time()
    with tool.whole_run():
        run()
    print(json.dumps([time.process_time() - started, tool.calls()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
