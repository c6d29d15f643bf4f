"""What an observer hears, which is the same on both back ends."""

import json

import pytest

CASES = {
    "def f(x): return x + 1": "started 1, returned 2",
    "def f(x): raise KeyError": "started 1, raised KeyError, unwound KeyError",
    "def f(x):\n try: {}[x]\n except KeyError: return 0": "started 1, raised KeyError, returned 0",
    "def f(x):\n try: {}[x]\n finally: x = 0": "started 1, raised KeyError, unwound KeyError",
    "def f(x):\n yield x\n yield x\n return 3": "started 1, returned 3",
    "def f(x):\n yield x\n raise KeyError": "started 1, raised KeyError, unwound KeyError",
    "def f(x): return x and f(0)": "started 1, started 0, returned 0, returned 0",
    "def g(x): pass\nf = g": "",
}
PROGRAM = """
    import contextlib, json, sys, types
    from bulldogger.monitor import calls
    from bulldogger.monitor.observers import Observer, Watcher

    class Log(Observer):
        def started(self, frame, variables): heard.append(f"started {variables['x']}")
        def returned(self, frame, value): heard.append(f"returned {value}")
        def raised(self, frame, error, trace): heard.append(f"raised {type(error).__name__}")
        def unwound(self, frame, error): heard.append(f"unwound {type(error).__name__}")

    def call():
        with contextlib.suppress(KeyError):
            if isinstance(result := f(1), types.GeneratorType):
                list(result)

    answers = {}
    for source in json.loads(sys.argv[1]):
        exec(source)
        heard = []
        watcher = Watcher(lambda at: Log() if at.f_code.co_name == "f" else None, wants_raises=True)
        calls.watch(watcher)
        call()
        calls.unwatch(watcher)
        call()
        answers[source] = ", ".join(heard)
    print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def heard(module_project):
    module_project.write("program.py", PROGRAM)
    return json.loads(module_project.python("program.py", json.dumps([*CASES]), ENABLE=0).out)


@pytest.mark.parametrize(("source", "events"), CASES.items())
def test_the_events_of_one_call(heard, source, events):
    assert heard[source] == events
