"""From the loop's entry points outward, to every blocking operation that they can reach.

`time.sleep(1)` in a helper is harmless until a coroutine calls that helper. So we start at what the
loop runs, and visit each frame that it calls, once. The edges are kept by callee, so that `chains`
can go back from an operation to the loop.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from bulldogger.audit.operations import CallFacts, Operation, Patterns
from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.entry_points import EntryPoints
from bulldogger.audit.static.resolve import classes
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.call_frames import AWAITED
from bulldogger.audit.static.resolve.calls import Calls
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.values import StaticFrame, Value, Values
from bulldogger.audit.static.summary import CodeSite, Expr, argument, call_of

_WIDE = 30


class CallEdge(NamedTuple):
    """A site that runs something. `doubtful` if it could as well run something else."""

    frame: StaticFrame
    site: CodeSite
    doubtful: bool


class BlockingCall(NamedTuple):
    edge: CallEdge
    name: str
    operation: Operation


class CallGraph:
    """`own_operations` are the user's entries in the table, which may name project functions."""

    def __init__(self, calls: Calls, own_operations: Patterns[Operation] | None) -> None:
        self._evaluator = evaluator = calls.evaluator
        self._calls = calls
        self._frames = calls.frames
        self._members = calls.members
        self._library = evaluator.library
        self._own_operations = own_operations
        self.entries = EntryPoints(evaluator, calls.frames)
        self.starts: set[StaticFrame] = set()
        self.callbacks: set[StaticFrame] = set()
        self.callers: dict[StaticFrame, list[CallEdge]] = defaultdict(list)
        self.hits: list[BlockingCall] = []
        # Each scope reached: its number of calls, and of those whose target is unknown.
        self.reached: dict[v.CodeScope, tuple[int, int]] = {}
        self._seen: dict[
            StaticFrame, None
        ] = {}  # Ordered, so that every run gives the same report.
        self._pending: deque[StaticFrame] = deque()
        self._thread_state = classes.thread_state(evaluator)
        self._unread = dict(evaluator.index.properties)
        self._accessors: dict[StaticFrame, list[str]] = defaultdict(list)
        self._wide_calls: Counter[object] = Counter()
        self._watched: set[str] = set()

    def run(self) -> None:
        """Attribute reads outnumber calls, and next to none of them blocks.

        So we look into a property as soon as anything of its name is read, and resolve those
        reads only once the property is known to reach an operation.
        """
        for frame in self.entries.frames:
            self.starts.add(frame)
            self._queue(frame)
        for name, site, frame in self.entries.scheduling:
            self._schedule(name, site[1], CallEdge(frame, site, False))
        while True:
            while self._pending:
                self._visit(self._pending.popleft())
            names = self._blocking_attributes() - self._watched
            if not names:
                return
            self._watched |= names
            for frame in list(self._seen):
                self._follow_accesses(frame, names)

    def _queue(self, frame: StaticFrame) -> None:
        if frame not in self._seen:
            self._seen[frame] = None
            self._pending.append(frame)

    def _visit(self, frame: StaticFrame) -> None:
        calls = unresolved = 0
        for site in frame.scope.body.sites:
            if site[0] <= s.AWAITED:
                calls += 1
                unresolved += not self._call(site[1], site, frame)
            elif site[0] == s.ENTER:
                self._run_protocol(site[1], ("__enter__", "__exit__"), site, frame)
            elif site[0] == s.ITERATE:
                self._run_protocol(site[1], ("__iter__", "__next__"), site, frame)
        if self._watched:
            self._follow_accesses(frame, self._watched)
        if not frame.scope.body.runs_arguments:
            frame.memo.clear()  # No inner function will ask again, so free the memory.
        if frame.scope not in self.reached:
            self.reached[frame.scope] = calls, unresolved
            for name in frame.scope.body.accesses:
                for holder in self._unread.pop(name, ()):
                    self._look_into(name, holder)

    def _look_into(self, name: str, holder: v.CodeScope) -> None:
        for value in self._evaluator.lookup(name, holder.general()):
            accessor = value.accessor if type(value) is v.Property else value
            if type(accessor) is v.Closure:
                frame = self._frames.bare_frame(accessor)
                self._accessors[frame].append(name)
                self._queue(frame)

    def _blocking_attributes(self) -> set[str]:
        names = set(self._thread_state)
        pending = [hit.edge.frame for hit in self.hits]
        blocking = set(pending)
        while pending:
            frame = pending.pop()
            names.update(self._accessors.get(frame, ()))
            for edge in () if frame in self.starts else self.callers.get(frame, ()):
                if edge.frame not in blocking:
                    blocking.add(edge.frame)
                    pending.append(edge.frame)
        return names

    def _follow_accesses(self, frame: StaticFrame, names: set[str]) -> None:
        for name, sites in frame.scope.body.accesses.items():
            if name in names:
                for site in sites:
                    self._access(name, site, frame)

    def _call(self, call: Expr, site: CodeSite, frame: StaticFrame) -> bool:
        """Follow a call. False if nothing is known of its target."""
        targets = self._calls.targets(call, frame)
        if len(targets) > 1 and (site[0] == s.AWAITED or _is_awaited_by_caller(call, frame)):
            targets = [each for each in targets if _is_coroutine(each[0])] or targets
        if len(targets) > _WIDE and self._is_repeated(targets):
            return True
        is_known = False
        for target, received in targets:
            if type(target) is v.Marker:
                is_known = is_known or target is v.PLAIN
                continue
            is_known = True
            edge = CallEdge(frame, site, len(targets) > 1)
            if type(target) is v.Closure:
                self._call_function(target, received, edge)
            elif type(target) is str:
                self._call_library(target, received, edge)
            elif type(target) is v.Class and self._is_live(edge):
                self._construct(target, received, edge)
        return is_known

    def _is_repeated(self, targets: list[tuple[Value, Expr]]) -> bool:
        """Many calls times many overrides would be quadratic, and only add to the other callers."""
        key = (targets[0][0], targets[-1][0], len(targets))
        self._wide_calls[key] += 1
        return self._wide_calls[key] > _WIDE

    def _is_live(self, edge: CallEdge) -> bool:
        guard = edge.site[3]
        return guard == s.UNGUARDED or self._evaluator.is_live(guard, edge.frame)

    def _call_function(self, function: v.Closure, call: Expr, edge: CallEdge) -> None:
        scope, body = function.scope, function.scope.body
        if body.kind == s.COROUTINE:
            # It is an entry itself, so this call matters only if it hands over something to run.
            self.callers[scope.general()].append(edge)
            if self._frames.hands_over_code(function, call, edge.frame) and self._is_live(edge):
                self._enter(self._frames.frame_for(function, call, edge.frame), edge)
        elif edge.site[0] == s.AWAITED and (function.is_wrapped or body.returns == (s.NONE,)):
            return  # It gives nothing to await, so something else must run it, in a thread.
        elif self._own_operations and (named := self._own_operation(scope, self._own_operations)):
            self._hit(*named, call, edge)
        elif (body.sites or body.accesses) and not body.yields and self._is_live(edge):
            edge = edge._replace(doubtful=True) if function.is_wrapped else edge
            is_awaited_wrapper = edge.site[0] == s.AWAITED and body.forwards
            frame_for = self._frames.awaited_frame if is_awaited_wrapper else self._frames.frame_for
            self._enter(frame_for(function, call, edge.frame), edge)

    def _own_operation(
        self, scope: v.CodeScope, table: Patterns[Operation]
    ) -> tuple[str, Operation] | None:
        name = f"{self._evaluator.index.layout.name(scope.module.path)}.{scope.body.name}"
        operation = table.get(name)
        return (name, operation) if operation else None

    def _enter(self, frame: StaticFrame, edge: CallEdge) -> None:
        self.callers[frame].append(edge)
        self._queue(frame)

    def _construct(self, cls: v.Class, call: Expr, edge: CallEdge) -> None:
        instance = self._frames.construct(cls, call, edge.frame)
        if frame := self._frames.initial_frame(instance):
            self._enter(frame, edge)
        for hook in classes.construction_hooks(self._evaluator, cls):
            for method in self._members.of(instance, hook):
                self._run_implicit(method, edge)

    def _call_library(self, name: str, call: Expr, edge: CallEdge) -> None:
        if operation := self._library.operation(name):
            if edge.site[0] != s.AWAITED:  # If it can be awaited, it is the async twin.
                self._hit(name, operation, call, edge)
        elif name in self._library.schedulers:
            self._schedule(name, call, edge)
        elif name == frameworks.CALLS_AT_ONCE and call[2]:
            self._call((s.CALL, call[2][0], call[2][1:], call[3]), edge.site, edge.frame)
        elif name in self._library.enters and call[2]:
            self._run_protocol(call[2][0], ("__enter__", "__exit__"), edge.site, edge.frame)

    def _schedule(self, scheduler: str, call: Expr, edge: CallEdge) -> None:
        position = self._library.schedulers[scheduler]
        callback = argument(call, position, "callback")
        if callback is None or not self._is_live(edge):
            return
        later = call_of(callback, *call[2][position + 1 :])
        for target, received in self._calls.targets(later, edge.frame):
            if type(target) is v.Closure:
                frame = self._frames.frame_for(target, received, edge.frame)
                if target.scope.body.kind != s.COROUTINE:
                    self.callbacks.add(frame)
                self.starts.add(frame)
                self._queue(frame)
            elif type(target) is str and (operation := self._library.operation(target)):
                # Only this one site of the frame is known to be on the loop.
                alone = StaticFrame(edge.frame.scope, edge.frame.outer, edge.frame.bindings)
                self.starts.add(alone)
                self.callbacks.add(alone)
                self._hit(target, operation, received, edge._replace(frame=alone))

    def _run_protocol(
        self, subject: Expr, methods: tuple[str, str], site: CodeSite, frame: StaticFrame
    ) -> None:
        """A `with` or a loop over the subject."""
        found = _objects(self._evaluator.evaluate(subject, frame))
        for value in found:
            edge = CallEdge(frame, site, len(found) > 1)
            if type(value) is v.Generator:
                if value.frame.scope.body.kind != s.COROUTINE and self._is_live(edge):
                    self._enter(value.frame, edge)
            elif isinstance(value, v.Instance | str):
                for name in methods:
                    for method in self._members.of(value, name):
                        self._run_implicit(method, edge)

    def _run_implicit(self, method: Value, edge: CallEdge) -> None:
        if type(method) is v.Closure:
            if self._is_live(edge):
                self._enter(self._frames.bare_frame(method), edge)
        elif type(method) is str and (operation := self._library.operation(method)):
            self._hit(method, operation, call_of(s.UNKNOWN), edge)

    def _access(self, name: str, site: CodeSite, frame: StaticFrame) -> None:
        expr = site[1]
        if expr[0] == s.SUPER:
            found = self._members.above(name, frame)
        else:
            owners = self._evaluator.evaluate(expr[1], frame)
            if name in self._thread_state and any(map(classes.is_thread_local, owners)):
                method = "__setattr__" if site[0] == s.STORE else "__getattribute__"
                edge = CallEdge(frame, site, len(_objects(owners)) > 1)
                self._run_implicit(f"{frameworks.THREAD_LOCAL}.{method}", edge)
                return
            found = self._members.of_any(owners, name)
        for value in found:
            if type(value) is v.Property:
                self._run_implicit(value.accessor, CallEdge(frame, site, len(found) > 1))
            elif name.startswith("__") and name.endswith("__"):
                self._run_implicit(value, CallEdge(frame, site, len(found) > 1))

    def _hit(self, name: str, operation: Operation, call: Expr, edge: CallEdge) -> None:
        facts = _facts_of(call, edge.site[3], edge.frame, self._evaluator)
        if operation.blocks(facts) and self._is_live(edge):
            self.hits.append(BlockingCall(edge, name, operation))


def _is_awaited_by_caller(call: Expr, frame: StaticFrame) -> bool:
    returned = (each[2] if each[0] == s.WHEN else each for each in frame.scope.body.returns)
    return AWAITED in frame.bindings and any(each is call for each in returned)


def _is_coroutine(value: Value) -> bool:
    return type(value) is v.Closure and value.scope.body.kind == s.COROUTINE


def _objects(values: Values) -> list[Value]:
    return [
        value
        for value in values
        if type(value) is not v.Constant and (type(value) is not v.Marker or value is v.UNKNOWN)
    ]


def _facts_of(call: Expr, guard: int, frame: StaticFrame, evaluator: Evaluator) -> CallFacts:
    """What the rules get to see: constant arguments, and what is known around the call."""
    evaluate = evaluator.evaluate
    constants: dict[int | str, object] = {}
    facts: set[str] = set()
    for key, expr in [*enumerate(call[2]), *call[3]]:
        values = evaluate(expr, frame)
        if len(values) == 1 and type(values[0]) is v.Constant:
            constants[key] = values[0].value
        facts.update(value for value in values if type(value) is str)
    if call[1][0] == s.ATTRIBUTE:
        receiver = call[1][1]
        facts.update(x.name for x in evaluate(receiver, frame) if type(x) is v.Marker)
        while guard != s.UNGUARDED:
            test, truth, guard = frame.scope.body.guards[guard]
            facts.update(_checks(receiver, test, truth))
    return CallFacts(constants, frozenset(facts))


def _checks(receiver: Expr, test: Expr, truth: bool) -> Iterator[str]:
    """The receiver's methods whose answer the test settles: `done`, `not empty`."""
    if test[0] == s.NOT or (test[0] == s.EQUALS and test[2] in (s.NONE, (s.CONSTANT, False))):
        yield from _checks(receiver, test[1], not truth)
    elif test[0] == s.SHORT_CIRCUIT and truth is not test[2]:
        for operand in test[1]:
            yield from _checks(receiver, operand, truth)
    elif test[0] == s.CALL and test[1][0] == s.ATTRIBUTE:
        _, checked, method = test[1]
        # Two calls that are spelt alike give two objects, so equality would not do.
        all_done = method == "done" and checked[0] == receiver[0] == s.EACH
        if checked is receiver or (all_done and checked[1] is receiver[1]):
            yield method if truth else f"not {method}"
