"""Child processes of `subprocess`, asyncio and `multiprocessing`.

No wrapper stands around the start of one: selection looks up the stack from there for its caller.
"""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.events import Process
from bulldogger.evidence.timeline.hooks import End, Hooks
from bulldogger.evidence.timeline.ring import Timeline, put
from bulldogger.values.classes import class_name, field, is_exactly, layout_of
from bulldogger.values.copies import LONGEST_TEXT, cut
from bulldogger.values.describe import describe
from bulldogger.values.redact import as_text
from bulldogger.values.responses import Body, body_of

_MOST_WORDS = 50


def install(subprocess: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def starting(child: Any, *args: Any, **kwargs: Any) -> None:
        given = field(child, "args")
        words = given[:_MOST_WORDS] if is_exactly(given, list, tuple) else [given]
        _start(timeline, child, [*map(_word, words)])

    def waiting(child: Any, *args: Any, **kwargs: Any) -> End:
        return lambda result, error: _end(timeline, child, field(child, "returncode"))

    def communicating(child: Any, *args: Any, **kwargs: Any) -> End:
        def end(result: Any, error: BaseException | None) -> None:
            process = timeline.open.get(id(child))
            if type(process) is Process and type(result) is tuple:
                process.stdout, process.stderr = body_of(result[0]), _last_lines(result[1])

        return end

    popen = subprocess.Popen
    hooks.around(popen, "_get_handles", starting)
    hooks.around(popen, "wait", waiting)
    hooks.around(popen, "poll", waiting)
    hooks.around(popen, "communicate", communicating)


def install_asyncio(base_subprocess: ModuleType, hooks: Hooks) -> None:
    def exited(transport: Any, returncode: Any) -> None:
        _end(hooks.timeline, field(transport, "_proc"), returncode)

    hooks.around(base_subprocess.BaseSubprocessTransport, "_process_exited", exited)


def install_multiprocessing(process: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def joining(child: Any, *args: Any, **kwargs: Any) -> End:
        def end(result: Any, error: BaseException | None) -> None:
            started = field(child, "_popen")
            if (status := field(started, "returncode")) is not None:
                _start(timeline, child, ["multiprocessing", _word(field(child, "_name"))])
                _end(timeline, child, status)

        return end

    hooks.around(process.BaseProcess, "join", joining)


def _start(timeline: Timeline, child: Any, command: list[str]) -> None:
    put(timeline.open, id(child), timeline.add(Process(command), timeline.here()))


def _end(timeline: Timeline, child: Any, status: Any) -> None:
    process = timeline.open.get(id(child))
    if type(process) is Process and process.status is None and type(status) is int:
        process.status = status
        if status:
            timeline.keep(process, has_failed=True)


def _word(word: Any) -> str:
    if "pathlib.PurePath" in layout_of(type(word)).lineage:
        path = describe(word, 1)
        word = path if isinstance(path, str) else path.values[0]
    text = as_text(word, LONGEST_TEXT + 1)
    return f"<{class_name(type(word))}>" if text is None else cut(text)


def _last_lines(output: Any) -> Body | None:
    """A program says last what went wrong. Only whole lines, or a secret could lose its name."""
    if (type(output) is not bytes and type(output) is not str) or len(output) <= LONGEST_TEXT:
        return body_of(output)
    return body_of(output[-LONGEST_TEXT:].splitlines(keepends=True)[1:])
