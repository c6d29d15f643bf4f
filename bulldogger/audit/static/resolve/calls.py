"""What a call runs, and what it gives."""

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import classes
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.call_frames import UNSEEN_ARGUMENTS, CallFrames, asks_for_loop
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.members import Members
from bulldogger.audit.static.resolve.values import ANYTHING, StaticFrame, Values, union
from bulldogger.audit.static.summary import Expr, argument, call_of

_MAX_RESULTS = 30  # The result of a call with more possible targets is unknown.
_MAX_WRAPPINGS = 8


class Calls:
    """The top of the resolver, which makes the parts beneath it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.frames = CallFrames(evaluator)
        self.members = Members(evaluator, self.frames)
        self._library = evaluator.library
        evaluator.handlers |= {s.CALL: self._result, s.DECORATED: self._decorated}
        classes.link_classes(evaluator)

    def targets(
        self, call: Expr, frame: StaticFrame, wrappings: int = 0
    ) -> list[tuple[v.Value, Expr]]:
        """Each thing that the call may run, with the call as that thing receives it."""
        found: list[tuple[v.Value, Expr]] = []
        inner: Expr
        for callee in self.evaluator.evaluate(call[1], frame):
            if type(callee) is v.Partial:
                _, function, arguments, keywords = callee.expr
                inner = (s.CALL, function, arguments + call[2], call[3] + keywords)
            elif type(callee) is v.Instance:
                inner = (s.CALL, (s.GIVEN, self.members.of_any((callee,), "__call__")), *call[2:])
            else:
                if type(callee) is not v.Constant and callee is not v.VARIES:
                    found.append((callee, call))
                continue
            if wrappings < _MAX_WRAPPINGS:
                found += self.targets(inner, frame, wrappings + 1)
        return found

    def _result(self, call: Expr, frame: StaticFrame) -> Values:
        callee = call[1]
        if callee[0] == s.ATTRIBUTE and (found := self._from_container(call, frame)):
            return found
        targets = self.targets(call, frame)
        if len(targets) > _MAX_RESULTS:
            return ANYTHING
        return union([self._result_of(*target, frame) for target in targets]) or ANYTHING

    def _result_of(self, callee: v.Value, call: Expr, frame: StaticFrame) -> Values:
        if type(callee) is v.Closure:
            found = self.frames.returned(self.frames.frame_for(callee, call, frame))
            # Code that we do not see can override a method, so its constant settles nothing.
            return (*found, v.VARIES) if callee.receiver and v.all_constant(found) else found
        if type(callee) is v.Class:
            return (self.frames.construct(callee, call, frame),)
        return self._from_library(callee, call, frame) if type(callee) is str else ANYTHING

    def _from_container(self, call: Expr, frame: StaticFrame) -> Values:
        _, owner, method = call[1]
        if method not in ("get", "pop", "popleft", "setdefault", "values", "items", "copy"):
            return ()
        found: list[Values] = []
        for container in self.evaluator.evaluate(owner, frame):
            if type(container) is not v.Container:
                continue
            first = call[2][0] if call[2] and container.expr[2] else s.UNKNOWN
            key = first[1] if first[0] == s.CONSTANT else None
            entries = self.evaluator.entries(container, key)
            if method == "items":
                entries = _sequence(1, entries, frame)
            if method in ("values", "items"):
                found.append(_sequence(None, entries, frame))
            else:
                found.append((container,) if method == "copy" else (*entries, v.VARIES))
        return union(found)

    def _from_library(self, name: str, call: Expr, frame: StaticFrame) -> Values:
        library, evaluate = self._library, self.evaluator.evaluate
        first = argument(call, 0, library.providers.get(name, "maxsize"))
        if name == frameworks.IS_RUNNING:
            return v.TRUE
        if name in frameworks.THIS_THREAD:
            on_loop = frame.scope.body.kind == s.COROUTINE or asks_for_loop(frame.scope.body)
            return (frameworks.LOOP_THREAD if on_loop else v.PLAIN,)
        if first is None or first == (s.CONSTANT, 0):
            bound = (v.FACTS["unbounded"],) if name in library.unbounded_by_default else ()
            return (library.result(name), *bound)
        if name in library.providers:
            provided = self._result((s.CALL, first, *UNSEEN_ARGUMENTS[2:]), frame)
            yielded = [self.evaluator.items((x,)) for x in provided if type(x) is v.Generator]
            return union(yielded) or provided
        if name == frameworks.PARTIAL:
            given = [_given(each, evaluate(each, frame)) for each in call[2] or (first,)]
            keywords = tuple((key, (s.GIVEN, evaluate(each, frame))) for key, each in call[3])
            return (v.Partial((s.CALL, given[0], tuple(given[1:]), keywords), frame),)
        if name in library.coroutine_tests:
            return union(_is_coroutine_function(each) for each in evaluate(first, frame))
        if name in library.enters:
            return evaluate(first, frame)
        if name in library.transparent:
            wrapped = evaluate(first, frame)
            if any(isinstance(each, v.Closure | v.Instance | str) for each in wrapped):
                return wrapped
        return (library.result(name),)

    def _decorated(self, expr: Expr, frame: StaticFrame) -> Values:
        """A decorator that we cannot follow is taken to call its function, with less confidence."""
        inner = self.evaluator.evaluate(expr[2], frame)
        is_wrapped = tuple(
            x._replace(is_wrapped=True) if type(x) is v.Closure else x for x in inner
        )
        found: list[Values] = []
        for value in self._result(call_of(expr[1], (s.GIVEN, inner)), frame):
            if isinstance(value, v.Closure | v.Instance | v.Partial):
                found.append((value,))
            else:
                found.append((value,) if value in self._library.offloading else is_wrapped)
        return union(found)


def _given(expr: Expr, values: Values) -> Expr:
    return expr if expr == s.SPREAD else (s.GIVEN, values)


def _sequence(key: int | None, items: Values, frame: StaticFrame) -> Values:
    return (v.Container((s.ITEMS, ((key, (s.GIVEN, items)),), False), frame),)


def _is_coroutine_function(value: v.Value) -> Values:
    if type(value) is v.Closure and not value.is_wrapped:
        return v.TRUE if value.scope.body.kind == s.COROUTINE else v.FALSE
    return (v.PLAIN,)
