"""What a call runs, with which arguments, and what it gives."""

from collections import Counter
from typing import TYPE_CHECKING

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static import values as v
from bulldogger.audit.static.parameters import Parameters, argument
from bulldogger.audit.static.summary import Expr
from bulldogger.audit.static.values import ANYTHING, Frame, Function, Value, Values, tells, union

if TYPE_CHECKING:
    from bulldogger.audit.static.evaluate import Evaluator

# How many differing calls of one function are followed apart. The rest share its general frame.
MAX_FRAMES = 8
MAX_FRAMES_WITH_FUNCTIONS = 500  # Decorators, and helpers that take a function.
_MAX_RESULTS = 30  # The result of a call with more possible targets is unknown.
_MAX_WRAPPINGS = 8

AWAITED = ("<awaited>", v.TRUE)  # Among bindings.
_UNSEEN_ARGUMENTS: Expr = (s.CALL, s.UNKNOWN, (s.SPREAD,), ((None, s.UNKNOWN),))


def call_of(callee: Expr, *arguments: Expr) -> Expr:
    """A call that the source does not spell out. It has no identity, so never `evaluate` it."""
    return (s.CALL, callee, arguments, ())


class Calls:
    def __init__(self, evaluator: "Evaluator") -> None:
        self._evaluator = evaluator
        self._members = evaluator.members
        self._library = evaluator.library
        self._parameters = Parameters(evaluator)
        self.parameter = self._parameters.value
        self._frames: dict[tuple[v.Scope, Frame, v.Bindings], Frame] = {}
        self._instances: dict[tuple[v.Class, v.Bindings], v.Instance] = {}
        self._counts: Counter[tuple[object, bool]] = Counter()

    def targets(self, call: Expr, frame: Frame, wrappings: int = 0) -> list[tuple[Value, Expr]]:
        """Each thing that the call may run, with the call as that thing receives it."""
        found: list[tuple[Value, Expr]] = []
        inner: Expr
        for callee in self._evaluator.evaluate(call[1], frame):
            if type(callee) is v.Partial:
                _, function, arguments, keywords = callee.expr
                inner = (s.CALL, function, arguments + call[2], call[3] + keywords)
            elif type(callee) is v.Instance:
                inner = (s.CALL, (s.GIVEN, self._members.of_any((callee,), "__call__")), *call[2:])
            else:
                if type(callee) is not v.Constant and callee is not v.VARIES:
                    found.append((callee, call))
                continue
            if wrappings < _MAX_WRAPPINGS:
                found += self.targets(inner, frame, wrappings + 1)
        return found

    def frame_for(self, function: Function, call: Expr, caller: Frame) -> Frame:
        return self._frame(function, self._parameters.bind(function, call, caller))

    def awaited_frame(self, function: Function, call: Expr, caller: Frame) -> Frame:
        """The frame of a plain function, which knows that what it returns is awaited."""
        return self._frame(function, (*self._parameters.bind(function, call, caller), AWAITED))

    def hands_over_code(self, function: Function, call: Expr, caller: Frame) -> bool:
        """Whether a function or a library's object gets in, where no annotation foretells it."""
        if function.outer is not function.outer.scope.frame:
            return True
        return bool(call[2] or call[3]) and self._parameters.passes_code(function, call, caller)

    def bare_frame(self, function: Function) -> Frame:
        """The frame of a call whose arguments we do not see, as for a property or by a library."""
        return self.frame_for(function, _UNSEEN_ARGUMENTS, function.outer)

    def _frame(self, function: Function, bindings: v.Bindings) -> Frame:
        scope, outer = function.scope, function.outer
        if not bindings and outer is outer.scope.frame:
            return scope.general()
        frame = self._frames.get((scope, outer, bindings))
        if frame is None:
            is_closure = outer is not outer.scope.frame
            with_functions = is_closure or (scope.body.runs_arguments and _holds_code(bindings))
            if bindings and not self._has_room(scope, with_functions):
                return self._frame(function, ())
            frame = self._frames[scope, outer, bindings] = Frame(scope, outer, bindings)
        return frame

    def _has_room(self, owner: object, with_functions: bool) -> bool:
        self._counts[owner, with_functions] += 1
        limit = MAX_FRAMES_WITH_FUNCTIONS if with_functions else MAX_FRAMES
        return self._counts[owner, with_functions] <= limit

    def construct(self, cls: v.Class, call: Expr, caller: Frame) -> v.Instance:
        initialiser = self._members.initialiser(cls.instance)
        bindings: v.Bindings = ()
        if initialiser is not None:
            receiver = initialiser.scope.body.receiver
            bound = self._parameters.bind(initialiser, call, caller)
            bindings = tuple(pair for pair in bound if pair[0] != receiver)
        if not bindings and not cls.children:
            return cls.instance
        instance = self._instances.get((cls, bindings))
        if instance is None:
            if not self._has_room(
                cls, _holds_code(bindings) and "__call__" in cls.scope.body.names
            ):
                return cls.instance
            instance = self._instances[cls, bindings] = v.Instance(cls, True, bindings)
        return instance

    def initial_frame(self, instance: v.Instance) -> Frame | None:
        initialiser = self._members.initialiser(instance)
        if initialiser is None:
            return None
        receiver = self._parameters.bind(initialiser, _UNSEEN_ARGUMENTS, initialiser.outer)
        return self._frame(initialiser, receiver + instance.bindings)

    def result(self, call: Expr, frame: Frame) -> Values:
        callee = call[1]
        if callee[0] == s.ATTRIBUTE and (found := self._from_container(call, frame)):
            return found
        targets = self.targets(call, frame)
        if len(targets) > _MAX_RESULTS:
            return ANYTHING
        return union([self._result_of(*target, frame) for target in targets]) or ANYTHING

    def method_result(self, instance: v.Instance, name: str, frame: Frame) -> Values:
        method = (s.GIVEN, self._members.of(instance, name))
        return self.result(call_of(method, s.UNKNOWN), frame)

    def _result_of(self, callee: Value, call: Expr, frame: Frame) -> Values:
        if type(callee) is Function:
            found = self.returned(self.frame_for(callee, call, frame))
            # Code that we do not see can override a method, so its constant settles nothing.
            return (*found, v.VARIES) if callee.receiver and v.all_constant(found) else found
        if type(callee) is v.Class:
            return (self.construct(callee, call, frame),)
        return self._from_library(callee, call, frame) if type(callee) is str else ANYTHING

    def returned(self, frame: Frame) -> Values:
        return self._evaluator.remember(frame.memo, "<result>", self._returned, frame, None)

    def _returned(self, frame: Frame, _: None) -> Values:
        body = frame.scope.body
        if body.yields:
            return (v.Generator(frame),)
        declared = self._evaluator.evaluate(body.annotation, frame.outer or frame)
        # `is_async(f) -> bool` and `running_loop() -> Loop | None` tell more than they declare.
        is_flag = v.all_constant(declared)
        if (is_flag and _holds_code(frame.bindings)) or (
            (is_flag or frameworks.LOOP in declared) and _asks_for_loop(body)
        ):
            return self._evaluator.any_of(body.returns, frame)
        if not self._evaluator.is_vague(declared):
            return declared
        found = self._evaluator.any_of(body.returns, frame)
        return found if tells(found) or declared == ANYTHING else union([declared, found])

    def _from_container(self, call: Expr, frame: Frame) -> Values:
        _, owner, method = call[1]
        if method not in ("get", "pop", "popleft", "setdefault", "values", "items", "copy"):
            return ()
        found: list[Values] = []
        for container in self._evaluator.evaluate(owner, frame):
            if type(container) is not v.Container:
                continue
            first = call[2][0] if call[2] and container.expr[2] else s.UNKNOWN
            key = first[1] if first[0] == s.CONSTANT else None
            entries = self._evaluator.entries(container, key)
            if method == "items":
                entries = _sequence(1, entries, frame)
            if method in ("values", "items"):
                found.append(_sequence(None, entries, frame))
            else:
                found.append((container,) if method == "copy" else (*entries, v.VARIES))
        return union(found)

    def _from_library(self, name: str, call: Expr, frame: Frame) -> Values:
        library, evaluate = self._library, self._evaluator.evaluate
        first = argument(call, 0, library.providers.get(name, "maxsize"))
        if name == frameworks.IS_RUNNING:
            return v.TRUE
        if name in frameworks.THIS_THREAD:
            on_loop = frame.scope.body.kind == s.COROUTINE or _asks_for_loop(frame.scope.body)
            return (frameworks.LOOP_THREAD if on_loop else v.PLAIN,)
        if first is None or first == (s.CONSTANT, 0):
            bound = (v.FACTS["unbounded"],) if name in library.unbounded_by_default else ()
            return (library.result(name), *bound)
        if name in library.providers:
            provided = self.result((s.CALL, first, *_UNSEEN_ARGUMENTS[2:]), frame)
            yielded = [self._evaluator.items((x,)) for x in provided if type(x) is v.Generator]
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
            if any(isinstance(each, Function | v.Instance | str) for each in wrapped):
                return wrapped
        return (library.result(name),)

    def decorated(self, expr: Expr, frame: Frame) -> Values:
        """A decorator that we cannot follow is taken to call its function, with less confidence."""
        inner = self._evaluator.evaluate(expr[2], frame)
        veiled = tuple(x._replace(veiled=True) if type(x) is Function else x for x in inner)
        found: list[Values] = []
        for value in self.result(call_of(expr[1], (s.GIVEN, inner)), frame):
            if isinstance(value, Function | v.Instance | v.Partial):
                found.append((value,))
            else:
                found.append((value,) if value in self._library.offloading else veiled)
        return union(found)


def _given(expr: Expr, values: Values) -> Expr:
    return expr if expr == s.SPREAD else (s.GIVEN, values)


def _sequence(key: int | None, items: Values, frame: Frame) -> Values:
    return (v.Container((s.ITEMS, ((key, (s.GIVEN, items)),), False), frame),)


def _asks_for_loop(body: s.Body) -> bool:
    return any(site[0] == s.CALLED and "get_running_loop" in site[1][1] for site in body.sites)


def _holds_code(bindings: v.Bindings) -> bool:
    return any(type(each) in (Function, v.Partial) for _, values in bindings for each in values)


def _is_coroutine_function(value: Value) -> Values:
    if type(value) is Function and not value.veiled:
        return v.TRUE if value.scope.body.kind == s.COROUTINE else v.FALSE
    return (v.PLAIN,)
