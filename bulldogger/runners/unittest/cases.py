"""Name, locate and rerun a `unittest.TestCase`, whichever runner has it."""

import glob
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from bulldogger.host.unpatched import real
from bulldogger.runners.events import Details, Parameters, Phase, RerunCommand, Subtest, Test
from bulldogger.runners.generated import generated_parameters, is_numbered
from bulldogger.runners.rerun_parts import code_of, interpreter, path_from

_PHASE_OF_CALLER: dict[str, Phase] = {
    **dict.fromkeys(("_callSetUp", "setUp", "_pre_setup", "setUpClass", "setUpModule"), "setup"),
    **dict.fromkeys(("_callTearDown", "_callCleanup", "tearDown", "_post_teardown"), "teardown"),
    **dict.fromkeys(("_run_cleanups", "tearDownClass", "tearDownModule"), "teardown"),
    "_callTestMethod": "call",
}
_FIXTURE_ID = r"(setUpClass|tearDownClass|setUpModule|tearDownModule) \((.+)\)"


@dataclass(frozen=True)
class CaseName:
    """What to run again: a module, one of its classes, or one of that class's methods."""

    module: str
    names: tuple[str, ...]
    file: str | None

    @property
    def dotted(self) -> str:
        return ".".join((self.module, *self.names))


@dataclass(frozen=True)
class Dialect:
    """A runner built on unittest: its name, and its arguments for a target, given the folder."""

    framework: str
    arguments: Callable[[CaseName, str], list[str]]
    # In place of `describe_case`, for a runner that has kinds of test of its own.
    describe: Callable[[Any, "Dialect", str], Test] | None = None


def unittest_arguments(target: CaseName, folder: str) -> list[str]:
    if target.file is None:
        return ["-m", "unittest", target.dotted]
    if target.module == "__main__":
        return [path_from(folder, target.file), *filter(None, [".".join(target.names)])]
    top = import_root(target)
    if top == folder:
        return ["-m", "unittest", target.dotted]
    # After `discover -s tests`, the dotted name imports only from inside that folder.
    start, name = real.dirname(target.file), real.basename(target.file)
    options = [
        "-s",
        path_from(folder, start),
        "-t",
        path_from(folder, top),
        "-p",
        glob.escape(name),
    ]
    if target.names:
        options += ["-k", "*" + glob.escape(target.dotted) + ("" if target.names[1:] else ".*")]
    return ["-m", "unittest", "discover", *options]


def import_root(target: CaseName) -> str:
    """The folder from which the target's module has its name."""
    path = target.file or ""
    is_package = real.basename(path) == "__init__.py"
    for _ in range(target.module.count(".") + 1 + is_package):
        path = real.dirname(path)
    return path


UNITTEST = Dialect("unittest", unittest_arguments)


def describe_case(case: Any, dialect: Dialect, folder: str) -> Test:
    """`case` may also be a subtest, or what unittest reports for a fixture or a failed import."""
    case = getattr(case, "test_case", case) if _is_subtest(case) else case
    identify = getattr(case, "id", None)
    test_id = str(identify()) if callable(identify) else type(case).__name__
    module = sys.modules.get(type(case).__module__)
    return Test(
        dialect.framework,
        test_id,
        lambda: _details(case, test_id, dialect, folder),
        lambda: _parameters(case, test_id),
        None if _is_unittests_own(case) else getattr(module, "__file__", None),
    )


def subtest_of(case: Any) -> Subtest | None:
    if not _is_subtest(case):
        return None
    has_message = type(case._message) is not object  # unittest's sentinel
    return Subtest(case._message if has_message else None, dict(case.params))


def phase_of(test: Test, trace: TracebackType | None) -> Phase:
    if fixture := re.fullmatch(_FIXTURE_ID, test.id or ""):
        return _PHASE_OF_CALLER[fixture[1]]
    if "._FailedTest." in (test.id or ""):
        return "collect"
    while trace is not None:
        if phase := _PHASE_OF_CALLER.get(trace.tb_frame.f_code.co_name):
            return phase
        trace = trace.tb_next
    return "call"


def details_of(target: CaseName, function: Any, dialect: Dialect, folder: str) -> Details:
    code = code_of(function)
    # A name with values in it is made by a decorator, and only its class can be run without it.
    is_own_name = code is not None and target.names[-1:] == (code.co_name,)
    names = target.names if is_own_name else target.names[:-1]
    broad = CaseName(target.module, () if any(map(is_numbered, names)) else names, target.file)
    args, broad_args = ([*interpreter(), *dialect.arguments(t, folder)] for t in (target, broad))
    return Details(
        file=code.co_filename if code else target.file,
        line=code.co_firstlineno if code else None,
        code=code,
        rerun=RerunCommand(args, folder, broad_args),
    )


def target_in(module: str, *names: str, folder: str) -> CaseName:
    file = getattr(sys.modules.get(module), "__file__", None)
    return CaseName(module, names, real.normpath(real.join(folder, file)) if file else None)


def target_named(name: str, folder: str) -> CaseName:
    """The target with this dotted name, whose module is the longest loaded part of it."""
    parts = name.split(".")
    for size in range(len(parts), 0, -1):
        if (module := ".".join(parts[:size])) in sys.modules:
            return target_in(module, *parts[size:], folder=folder)
    return unimportable(name, folder)


def function_at(target: CaseName) -> Any:
    found: Any = sys.modules.get(target.module)
    for name in target.names:
        found = getattr(found, name.partition(":")[0], None)
    return found


def _is_unittests_own(case: Any) -> bool:
    return type(case).__module__.startswith("unittest.")


def _is_subtest(case: Any) -> bool:
    return type(case).__name__ == "_SubTest"


def _details(case: Any, test_id: str, dialect: Dialect, folder: str) -> Details:
    if fixture := re.fullmatch(_FIXTURE_ID, test_id):
        return _fixture_details(fixture[1], fixture[2], dialect, folder)
    method = getattr(case, "_testMethodName", None)
    if not isinstance(method, str):
        return Details()
    cls = type(case)
    if cls.__name__ == "_FailedTest":
        return details_of(unimportable(method, folder), None, dialect, folder)
    if cls.__module__.startswith("unittest."):  # FunctionTestCase, which no name leads to.
        code = code_of(getattr(case, "_testFunc", None))
        return Details(code.co_filename, code.co_firstlineno, code) if code else Details()
    target = target_in(cls.__module__, _bound_name(cls), method, folder=folder)
    return details_of(target, getattr(cls, method, None), dialect, folder)


def _parameters(case: Any, test_id: str) -> Parameters:
    method = getattr(case, "_testMethodName", None)
    if not isinstance(method, str) or _is_unittests_own(case):
        return Parameters()
    found = generated_parameters(test_id, getattr(type(case), method, None), type(case))
    # Some libraries keep a scenario's values on the case itself.
    return Parameters(found.suffix, [*found.values, vars(case)]) if found.suffix else found


def _bound_name(cls: type) -> str:
    """A class that a function has made goes by the name that its module gave it."""
    if "<locals>" not in cls.__qualname__:
        return cls.__qualname__
    module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    return next((name for name, value in module.items() if value is cls), cls.__qualname__)


def _fixture_details(fixture: str, owner: str, dialect: Dialect, folder: str) -> Details:
    module, _, name = owner.rpartition(".") if fixture.endswith("Class") else (owner, "", "")
    target = target_in(module, *filter(None, [name]), folder=folder)
    return details_of(target, getattr(function_at(target), fixture, None), dialect, folder)


def unimportable(module: str, folder: str) -> CaseName:
    """A module that failed to import is not in `sys.modules`, so look for its file."""
    stems = (real.join(folder, entry, *module.split(".")) for entry in sys.path)
    files = (file for stem in stems for file in (stem + ".py", real.join(stem, "__init__.py")))
    found = next((file for file in files if real.access(file, 0)), None)
    return CaseName(module, (), found and real.normpath(found))
