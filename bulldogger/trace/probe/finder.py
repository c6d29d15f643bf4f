"""A probe in one process: finds its targets as their code first runs, and counts their calls."""

import gc
from collections.abc import Callable, Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any

from bulldogger.base.errors import UserError
from bulldogger.model.documents import Json
from bulldogger.monitor import calls
from bulldogger.monitor.observers import Observer, Watcher, together
from bulldogger.trace.code import is_function, parameters_of
from bulldogger.trace.probe.counter import Tally, Tools
from bulldogger.trace.probe.targets import Found, Namespace, Target, resolve


class _Quarry:
    """One target, and what is known of it so far."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.found: Found | None = None
        self.problem: UserError | None = None
        # By the code's id: several if its module is loaded more than once.
        self.tallies: dict[int, Tally] = {}

    def look_in(self, namespace: Namespace | None) -> None:
        if namespace is not None:
            try:
                self.found = resolve(self.target, namespace)
            except UserError as problem:
                self.problem = problem.with_traceback(None)

    def runs_in(self, frame: FrameType) -> bool:
        """By name, which also holds while the module is half built or the function is patched."""
        code, target = frame.f_code, self.target
        if self.found is not None and self.found.code is code:
            return True
        if code.co_qualname == target.name and target.is_module(frame.f_globals):
            self.look_in(frame.f_globals)
            return not self._is_namesake(code)
        if self.found is None and code.co_name == target.name.rpartition(".")[2]:
            self.look_in(target.loaded_module())
        return self.found is not None and self.found.code is code

    def _is_namesake(self, code: CodeType) -> bool:
        """A property's setter has the same qualified name as its getter."""
        if self.found is None or self.found.function is None:
            return False
        real = self.found.code
        return real.co_qualname == code.co_qualname and real.co_firstlineno != code.co_firstlineno


class _AtReturn(Observer):
    def __init__(self, act: Callable[[FrameType], None]) -> None:
        self._act = act

    def returned(self, frame: FrameType, value: Any) -> None:
        self._act(frame)


class Probe:
    def __init__(self, targets: Sequence[Target], tools: Tools) -> None:
        self._quarries = [_Quarry(target) for target in targets]
        self._tools = tools
        self._watcher = Watcher(self._choose)

    def start(self) -> None:
        for quarry in self._quarries:
            quarry.look_in(quarry.target.loaded_module())
        calls.watch(self._watcher)

    def stop(self) -> None:
        calls.unwatch(self._watcher)

    def reset(self) -> None:
        for quarry in self._quarries:
            for tally in quarry.tallies.values():
                tally.reset()

    def findings(self) -> Json:
        """This process's share of the probe file."""
        self._tools.secrets.learn_process()
        methods: dict[str, list[Json]] = {}
        problems = {}
        for quarry in self._quarries:
            if quarry.found is None:
                quarry.look_in(quarry.target.loaded_module())
            tallies = list(quarry.tallies.values())
            if not tallies and quarry.found is not None:
                tallies = [self._tally(quarry.found.code, quarry.found)]
            if tallies:
                methods[quarry.target.text] = [tally.document() for tally in tallies]
            elif quarry.problem is not None:
                problems[quarry.target.text] = quarry.problem.args
        return {"methods": methods, "problems": problems}

    def _choose(self, frame: FrameType) -> Observer | None:
        code = frame.f_code
        if code.co_name == "<module>":
            is_wanted = any(each.target.is_module(frame.f_globals) for each in self._quarries)
            return _AtReturn(self._module_ran) if is_wanted else None
        tallies = []
        for quarry in self._quarries:
            if quarry.runs_in(frame) and is_function(code):
                tally = quarry.tallies.get(id(code)) or self._tally(code, quarry.found)
                tallies.append(quarry.tallies.setdefault(id(code), tally))
        return together(tallies)

    def _module_ran(self, frame: FrameType) -> None:
        """Only now can a name be seen to stand for a function that has run under another."""
        for quarry in self._quarries:
            if quarry.target.is_module(frame.f_globals):
                quarry.look_in(frame.f_globals)
                if quarry.found and id(quarry.found.code) not in quarry.tallies:
                    calls.reconsider(self._watcher, quarry.found.code)

    def _tally(self, code: CodeType, found: Found | None) -> Tally:
        function = found.function if found and found.code is code else None
        parameters = parameters_of(code, function or _function_of(code))
        return Tally(code, parameters, self._tools)


def _function_of(code: CodeType) -> FunctionType | None:
    """A frame does not tell its function. The search is slow, and done once."""
    return next((each for each in gc.get_referrers(code) if type(each) is FunctionType), None)
