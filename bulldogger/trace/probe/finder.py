"""A probe in one process: finds its targets as their code first runs, and counts their calls.

We may not import a target's module, and it may be half built when its function is first called:

    def total(): ...
    DEFAULT = total()       # Counts for `shop:total`, by the name in its code.
    amount = total          # Only from here on can `shop:amount` be told from a typo.

So each new code object is matched by name, and each target is looked up again when its module ends.
"""

import gc
from collections.abc import Sequence
from types import CodeType, FrameType, FunctionType

from bulldogger.base.errors import UserError
from bulldogger.model.probe import ProbedFunction, ProbePart
from bulldogger.monitor import calls
from bulldogger.monitor.observers import AtReturn, Observer, Watcher, together
from bulldogger.trace.code import is_function, parameters_of
from bulldogger.trace.probe.counter import CallCounter, ProbeContext
from bulldogger.trace.probe.probe_file import as_problem
from bulldogger.trace.probe.targets import Namespace, ProbeTarget, Resolved, resolve


class _Search:
    """One target, and what is known of it so far."""

    def __init__(self, target: ProbeTarget) -> None:
        self.target = target
        self.found: Resolved | None = None
        self.problem: UserError | None = None
        # By the code's id: several if its module is loaded more than once.
        self.counters: dict[int, CallCounter] = {}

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


class TargetFinder:
    def __init__(self, targets: Sequence[ProbeTarget], context: ProbeContext) -> None:
        self._searches = [_Search(target) for target in targets]
        self._context = context
        self._watcher = Watcher(self._choose)

    def start(self) -> None:
        for search in self._searches:
            search.look_in(search.target.loaded_module())
        calls.watch(self._watcher)

    def stop(self) -> None:
        calls.unwatch(self._watcher)

    def reset(self) -> None:
        for search in self._searches:
            for counter in search.counters.values():
                counter.reset()

    def part(self) -> ProbePart:
        """This process's share of the probe file."""
        self._context.secrets.learn_process()
        methods: dict[str, list[ProbedFunction]] = {}
        problems = {}
        for search in self._searches:
            if search.found is None:
                search.look_in(search.target.loaded_module())
            counters = list(search.counters.values())
            if not counters and search.found is not None:
                counters = [self._counter(search.found.code, search.found)]
            if counters:
                methods[search.target.text] = [counter.document() for counter in counters]
            elif search.problem is not None:
                problems[search.target.text] = as_problem(search.problem)
        return {"methods": methods, "problems": problems}

    def _choose(self, frame: FrameType) -> Observer | None:
        code = frame.f_code
        if code.co_name == "<module>":
            is_wanted = any(each.target.is_module(frame.f_globals) for each in self._searches)
            return AtReturn(self._module_ran) if is_wanted else None
        counters = []
        for search in self._searches:
            if search.runs_in(frame) and is_function(code):
                counter = search.counters.get(id(code)) or self._counter(code, search.found)
                counters.append(search.counters.setdefault(id(code), counter))
        return together(counters)

    def _module_ran(self, frame: FrameType, result: None) -> None:
        """Only now can a name be seen to stand for a function that has run under another."""
        for search in self._searches:
            if search.target.is_module(frame.f_globals):
                search.look_in(frame.f_globals)
                if search.found and id(search.found.code) not in search.counters:
                    calls.reconsider(self._watcher, search.found.code)

    def _counter(self, code: CodeType, found: Resolved | None) -> CallCounter:
        function = found.function if found and found.code is code else None
        parameters = parameters_of(code, function or _function_of(code))
        return CallCounter(code, parameters, self._context)


def _function_of(code: CodeType) -> FunctionType | None:
    """A frame does not tell its function. The search is slow, and done once."""
    return next((each for each in gc.get_referrers(code) if type(each) is FunctionType), None)
