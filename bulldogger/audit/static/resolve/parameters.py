"""What a parameter holds: by its annotation, by one call's arguments, or by those of all calls.

Whether `def fetch(client): client.get(url)` blocks depends on its caller. Where we follow a call,
its arguments are *bound* in the callee's frame. Where the loop is the caller, we search the project
for other calls of the function.
"""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice, takewhile
from typing import NamedTuple

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import classes
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.values import ANYTHING, StaticFrame, Values, union
from bulldogger.audit.static.summary import Expr, argument

MAX_CALLERS = 60  # A name that more functions call is too common to search for its arguments.

_COMPLETE = ("", v.TRUE)  # Among bindings: `*args` and `**kwargs` hold nothing else.


class _Interest(Enum):
    """What an argument can add to the annotation."""

    ANYTHING = auto()
    SUBCLASS = auto()
    CONSTANT = auto()


class _Slot(NamedTuple):
    name: str
    position: int | None
    default: Expr | None
    declared: Values
    interest: _Interest


class _Caller(NamedTuple):
    call: Expr
    frame: StaticFrame
    skipped: int  # Leading parameters that the call does not spell: `self`.


class ParameterValues:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._index = evaluator.index
        self._slots: dict[v.CodeScope, list[_Slot]] = {}
        self._added: dict[v.CodeScope, list[str] | None] = {}
        self._callers: dict[v.CodeScope, list[_Caller]] = {}
        evaluator.handlers[s.PARAMETER] = self._value

    def bind(self, function: v.Closure, call: Expr, caller: StaticFrame) -> v.Bindings:
        """The arguments that tell more than the annotations do. Others are not even evaluated."""
        if caller.bindings and call[3] and call[3][-1][0] == s.FORWARDED:
            call = _unpacked(call, caller.bindings)
        bindings = []
        for slot in self._slots_of(function.scope):
            values = self._passed(slot, function, call, caller)
            if values and (kept := _of_interest(values, slot, function.scope)):
                bindings.append((slot.name, kept))
        body = function.scope.body
        if body.forwards and (body.runs_arguments or not body.receiver):
            bindings += self._surplus(function, call, caller)
        return tuple(bindings)

    def _surplus(
        self, function: v.Closure, call: Expr, caller: StaticFrame
    ) -> Iterator[tuple[str, Values]]:
        """What `*args` and `**kwargs` take, under `*` once for each position and under `*name`."""
        parameters, evaluate = function.scope.body.parameters, self._evaluator.evaluate
        receiver = [(s.GIVEN, (function.receiver,))] if function.receiver else []
        positional = takewhile(lambda each: each != s.SPREAD, [*receiver, *call[2]])
        for given in islice(positional, sum(each[1] is not None for each in parameters), None):
            yield "*", evaluate(given, caller) or ANYTHING
        taken = {None, s.FORWARDED, *(each[0] for each in parameters)}
        named = {
            f"*{keyword}": evaluate(given, caller) or ANYTHING
            for keyword, given in call[3]
            if keyword not in taken
        }
        added = self._added_keys(function.scope)
        for name in list(named) if added is None else added:
            named[name] = union([named.get(name, ()), ANYTHING])
        yield from named.items()
        is_spread = s.SPREAD in call[2] or any(keyword is None for keyword, _ in call[3])
        if added is not None and not is_spread:
            yield _COMPLETE

    def _added_keys(self, scope: v.CodeScope) -> list[str] | None:
        """The keys that the function may put into its `kwargs`, as `*key`; None if any."""
        if scope not in self._added:
            self._added[scope] = None  # What a function that leads back to itself hears.
            keys: list[str] = []
            for change in scope.body.star_changes:
                more = [change[1]] if change[0] == s.PARAMETER else self._refilled(change, scope)
                if more is None or not all(key.startswith("*") for key in more):
                    return None
                keys += more
            self._added[scope] = keys
        return self._added[scope]

    def _refilled(self, value: Expr, scope: v.CodeScope) -> list[str] | None:
        """The keys added by `kwargs = prepare(**kwargs)`, if `prepare` gives its own back."""
        call = value[1] if value[0] == s.ITEM else value
        if call[0] != s.CALL or not call[3] or call[3][-1][0] != s.FORWARDED:
            return None
        match self._evaluator.evaluate(call[1], scope.general()):
            case [v.Closure(helper)] if _returns_kwargs(helper.body):
                keys = self._added_keys(helper)
                passed = [f"*{key}" for key, _ in call[3][:-1] if key]
                return None if keys is None else keys + passed
        return None

    def passes_code(self, function: v.Closure, call: Expr, caller: StaticFrame) -> bool:
        return any(
            isinstance(value, str | v.Closure | v.Partial | v.Generator)
            for slot in self._slots_of(function.scope)
            if slot.interest is _Interest.ANYTHING
            for value in self._passed(slot, function, call, caller)
        )

    def _passed(self, slot: _Slot, function: v.Closure, call: Expr, caller: StaticFrame) -> Values:
        position = slot.position
        if function.receiver is not None and position is not None:
            if position == 0:
                return (function.receiver,)
            position -= 1
        given = argument(call, position, slot.name.lstrip("*"))
        if given is None:
            return self._evaluator.evaluate(slot.default, function.outer) if slot.default else ()
        return () if given == s.SPREAD else self._evaluator.evaluate(given, caller)

    def _slots_of(self, scope: v.CodeScope) -> list[_Slot]:
        slots = self._slots.get(scope)
        if slots is None:
            slots = []
            for name, position, annotation, default in scope.body.parameters:
                if name[0] == "*" and ((added := self._added_keys(scope)) is None or name in added):
                    continue  # The function may set this option itself.
                declared = self._declared(scope, name, annotation)
                if interest := self._interest(scope, name, declared):
                    slots.append(_Slot(name, position, default, declared, interest))
            self._slots[scope] = slots
        return slots

    def _declared(self, scope: v.CodeScope, name: str, annotation: Expr) -> Values:
        if name == scope.body.receiver:
            owner = self._index.classes[scope.parent]
            return (owner if scope.body.receives_class else owner.instance,)
        return self._evaluator.evaluate(annotation, scope.parent.general())

    def _interest(self, scope: v.CodeScope, name: str, declared: Values) -> _Interest | None:
        if name == scope.body.receiver:
            return _Interest.SUBCLASS
        if self._evaluator.is_vague(declared):
            return _Interest.ANYTHING
        if any(type(each) is v.Instance and each.cls.children for each in declared):
            return _Interest.SUBCLASS
        return _Interest.CONSTANT if name in scope.body.tested or v.TRUE[0] in declared else None

    def _value(self, expr: Expr, frame: StaticFrame) -> Values:
        name, scope = expr[1], frame.scope
        bound = dict(frame.bindings).get(name) if frame.bindings else None
        if bound and v.UNKNOWN not in bound:
            return bound
        for parameter in scope.body.parameters:
            if parameter[0] == name:
                break
        _, position, annotation, default = parameter
        declared = self._declared(scope, name, annotation)
        if bound:
            return union([declared, bound])
        if name == scope.body.receiver or name[0] == "*" or not self._evaluator.is_vague(declared):
            return declared
        found = [self._evaluator.evaluate(default, scope.parent.general())] if default else []
        if default and default[0] == s.CALL and v.is_known_object(found[0]):
            return found[0]  # As in `session=Depends(get_session)`.
        for call, caller, skipped in self._callers_of(scope):
            if given := argument(call, position and position - skipped, name):
                found.append(self._evaluator.evaluate(given, caller))
        passed = tuple(each for each in union(found) if type(each) is not v.Constant)
        return union([declared, passed, ANYTHING])  # There may be callers that we do not see.

    def _callers_of(self, scope: v.CodeScope) -> list[_Caller]:
        if scope not in self._callers:
            found = self._callers[scope] = []
            names, candidates = self._possible_callers(scope)
            for candidate in candidates if len(candidates) <= MAX_CALLERS else ():
                found += self._calls_in(candidate.general(), scope, names)
        return self._callers[scope]

    def _possible_callers(self, scope: v.CodeScope) -> tuple[set[str], list[v.CodeScope]]:
        name = scope.short_name
        owner = self._index.classes.get(scope.parent)
        if scope.parent.body.kind == s.FUNCTION:  # It may be what a decorator factory returns.
            factory = self._index.mentioning(scope.parent.short_name)
            siblings = [x for x in self._index.mentioning(name) if x.module is scope.module]
            return {name}, siblings + factory
        if name != "__init__" or owner is None:
            return {name}, self._index.mentioning(name)
        family = [owner, *owner.children[: MAX_CALLERS + 1]]
        candidates = [x for cls in family for x in self._index.mentioning(cls.scope.short_name)]
        modules = {cls.scope.module for cls in family}
        for module in sorted(modules, key=lambda each: each.path):  # `super().__init__`, `cls()`
            parents = [cls.scope for cls in family if cls.scope.module is module]
            candidates += [
                method
                for method in module.scopes
                if (method.body.receives_class or method.body.name.endswith(".__init__"))
                and method.parent in parents
            ]
        return {name, *(cls.scope.short_name for cls in family)}, list(dict.fromkeys(candidates))

    def _calls_in(self, frame: StaticFrame, callee: v.CodeScope, names: set[str]) -> list[_Caller]:
        found = []
        for action, call, *_ in frame.scope.body.sites:
            if action > s.DEFERRED or not (call[2] or call[3]):
                continue
            if call[1][0] == s.ATTRIBUTE and call[1][2] not in names:
                continue
            for target in self._evaluator.evaluate(call[1], frame):
                function = target
                if type(target) is v.Class:
                    function = classes.initialiser(self._evaluator, target.instance) or target
                if type(function) is v.Closure and function.scope is callee:
                    found.append(_Caller(call, frame, function.receiver is not None))
        return found


def _returns_kwargs(body: s.Body) -> bool:
    """Whether the function always returns its `**kwargs`, alone or in a tuple."""

    def holds_kwargs(value: Expr) -> bool:
        if value[0] == s.WHEN:
            return holds_kwargs(value[2])
        if value[0] == s.ITEMS:
            return not value[2] and any(holds_kwargs(item) for _, item in value[1])
        return value[0] == s.NAME and s.STAR_ARGS in body.names.get(value[1], ())

    return all(map(holds_kwargs, body.returns))


def _unpacked(call: Expr, bindings: v.Bindings) -> Expr:
    """`f(*args, **kwargs)`, spelt out. The spreads stay if they may hold more."""
    _, callee, arguments, keywords = call
    surplus = [(name[1:], (s.GIVEN, values)) for name, values in bindings if name.startswith("*")]
    is_complete = _COMPLETE in bindings
    if arguments and arguments[-1] == s.SPREAD:
        positional = [given for name, given in surplus if not name]
        arguments = (*arguments[:-1], *positional, *([] if is_complete else [s.SPREAD]))
    if any(name is None for name, _ in keywords):
        kept = [pair for pair in keywords if pair[0] is not None or not is_complete]
        keywords = (*kept, *(pair for pair in surplus if pair[0]))
    return (s.CALL, callee, arguments, keywords)


def _of_interest(values: Values, slot: _Slot, scope: v.CodeScope) -> Values:
    """As little of an argument as will do, so that more calls share a frame."""
    if v.all_constant(values):
        is_flag = values in (v.TRUE, v.FALSE) or v.TRUE[0] in slot.declared
        if is_flag or slot.name in scope.body.tested:
            return values
    elif slot.interest is _Interest.SUBCLASS and values != slot.declared:
        objects = [each for each in values if each != v.NONE]
        return values if all(isinstance(x, v.Instance | v.Class) for x in objects) else ()
    if slot.interest is not _Interest.ANYTHING:
        return ()
    blurred = (
        v.UNKNOWN if each is v.PLAIN or type(each) is v.Constant else each for each in values
    )
    return tuple(dict.fromkeys(blurred)) if not v.is_known_object(values) else values
