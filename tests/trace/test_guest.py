"""A program behaves the same when it is probed and recorded, and its trace stays whole."""

import json
import subprocess
import sys

from evidence_files import assert_no_fault, written_text


def observed(project, source, **settings):
    project.write("program.py", source)
    return project.python("program.py", RECORD=1, PROBE="program:step", **settings)


def trace_of(project):
    return project.runs()[-1] / "trace-001.jsonl"


def test_an_exception_from_a_signal_handler_gets_through(project, events_of):
    done = observed(
        project,
        """
        import signal

        class Order:
            def __init__(self): self.rows, self.name = [1], "ann"

        def step(order): return order
        def last(): pass
        def interrupt(number, frame): raise kind

        signal.signal(signal.SIGALRM, interrupt)
        for kind in [TimeoutError, ValueError] * 150:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.001)
                while signal.getitimer(signal.ITIMER_REAL)[0]:
                    step(Order())
                step(None)
                print("swallowed")
            except kind:
                pass
        last()
        """,
    )
    assert (done.code, done.out) == (0, "")
    assert_no_fault(done)
    events = events_of(trace_of(project))
    assert events[-1]["method"] == "last"
    assert len({event["seq"] for event in events}) == len(events)


def test_files_that_take_the_numbers_of_closed_descriptors_stay_open(project, events_of):
    done = observed(
        project,
        """
        import os
        def step(n): return n

        step(0)
        os.closerange(3, 100)
        files = [open(f"{n}.txt", "w") for n in range(9)]
        for n in range(999): step(n)
        for file in files:
            with file: file.write("kept")
        """,
    )
    assert done.code == 0, done.err
    assert len(events_of(trace_of(project))) == 2000


def test_a_trace_that_could_not_be_written_says_so(project, events_of):
    done = observed(
        project,
        """
        import resource
        def step(n): return n

        step(0)
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        for n in range(999): step(n)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        """,
    )
    events = events_of(trace_of(project))
    assert (done.code, events[-1]["reason"], events[-1]["seq"]) == (0, "write_error", len(events))
    assert "stopped early" in project.cli("show", trace_of(project)).err


def test_the_dict_from_locals_and_a_mock_of_import_are_left_alone(project):
    done = observed(
        project,
        """
        from unittest import mock
        def step(value): return value

        def looped(host, password):
            for name, value in locals().items(): step(value)

        def kept(host, password):
            arguments = vars()
            step(1)
            return list(arguments)

        def plain(password): step(1)

        looped("db", "S3CRET-one")
        with mock.patch("builtins.__import__") as imports:
            plain(None)
        print(kept("db", "S3CRET-two"), imports.call_count)
        """,
    )
    assert (done.code, done.out) == (0, "['host', 'password'] 0\n")
    assert "S3CRET" not in written_text(project)


def test_a_debugger_stops_and_assigns_as_it_would_alone(project):
    project.write(
        "program.py",
        """
        def step(n): return n + 1
        def main(password):
            n = 1
            breakpoint()
            n = step(n)
            print(step(n))
        main(None)
        """,
    )
    alone, recorded = (
        subprocess.check_output(
            [sys.executable, "program.py"],
            cwd=project.root,
            env=project.environ(RECORD=switch),
            input=b"until 6\n!n = 10\nstep\nnext\ncontinue\n",
        ).partition(b"(Pdb)")[2]  # On 3.13, any monitoring tool moves the first stop by a line.
        for switch in (0, 1)
    )
    assert recorded == alone and alone.endswith(b"11\n")


def test_coverage_is_the_same_around_several_blocks(project):
    project.write(
        "program.py",
        """
        import contextlib, sys, bulldogger

        def step(n):
            if n > 1:
                return "many"
            return "few" if n >= 0 else "never"

        def unused(): return 1

        for n in range(3):
            with bulldogger.probe("program:step") if sys.argv[1:] else contextlib.nullcontext():
                step(n)
        """,
    )
    reports = []
    for arguments in ((), ("probed",)):
        project.python("-m", "coverage", "run", "--branch", "program.py", *arguments, ENABLE=0)
        report = project.python("-m", "coverage", "json", "-q", "-o", "-", ENABLE=0)
        reports.append(json.loads(report.out)["files"]["program.py"])
    assert reports[0] == reports[1]


def test_os_exit_saves_the_counts_and_closes_the_trace(project):
    done = observed(project, "import os\ndef step(): pass\nstep()\nos._exit(3)")
    probe = json.loads((project.runs()[0] / "probe-001.json").read_bytes())
    assert (done.code, probe["methods"]["program:step"]["calls"]) == (3, 1)
    assert trace_of(project).read_bytes().endswith(b"}\n")


def test_a_call_that_began_before_the_probe_has_no_end_in_it(project):
    project.write(
        "program.py",
        """
        import contextlib, bulldogger

        def step(items):
            yield
            return items[0]

        begun = [step([1]), step([])]
        for generator in begun: next(generator)
        with bulldogger.probe("program:step") as probe, contextlib.suppress(IndexError):
            for generator in begun: list(generator)
        print(probe.path.read_text())
        """,
    )
    counts = json.loads(project.python("program.py", ENABLE=0).out)["methods"]["program:step"]
    assert (counts["calls"], counts["raised_exits"], counts["returns"]["classes"]) == (0, 0, {})


def test_what_a_getter_returns_for_a_secrets_name_is_hidden(project):
    project.write(
        "vault.py",
        """
        STORED = {"password": "hun" + "ter2xyz", "host": "db.invalid"}
        def fetch(name): return STORED[name]
        def use(value): pass
        use(fetch("password")), use(fetch("host"))
        """,
    )
    for settings, pattern in (({"RECORD": 1}, "trace-*"), ({"PROBE": "vault:fetch"}, "probe-*")):
        project.python("-c", "import vault", **settings)
        (written,) = project.output.glob(f"run-*/{pattern}")
        assert "db.invalid" in written.read_text() and "hunter2" not in written.read_text()
