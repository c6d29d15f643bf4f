"""The values that an expression can have in a frame. Nothing is worked out until it is asked.

To know whether `self.db.query()` blocks, we need the value of `self.db`. That may be a parameter of
`__init__`, whose value is an argument in some caller, which may be the result of another call. So
each kind of expression leads to all the others, and some questions lead back to themselves.

This module holds what they share: a table of handlers by kind of expression, and the memory of
answers. The modules above it add handlers, and reach one another's only through `evaluate`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.index import ProjectIndex
from bulldogger.audit.static.resolve.library import LibraryNames
from bulldogger.audit.static.resolve.values import ANYTHING, StaticFrame, Values, union
from bulldogger.audit.static.summary import Expr

MAX_DEPTH = 150  # Of questions that wait on one another. A deeper one is answered "unknown".
_MAX_RETRIES = 100  # Of answers thrown away within one question, for resting on an open one.
_PLAIN: Values = (v.PLAIN,)


class Evaluator:
    def __init__(self, index: ProjectIndex, library: LibraryNames) -> None:
        self.index = index
        self.library = library
        self._memo: v.Memo = {}
        self._depth = 0
        self._rests_on = MAX_DEPTH  # The outermost open question that the present answer met.
        self._retries = 0
        # By tag. `ParameterValues`, `Members` and `Calls` add theirs.
        self.handlers: dict[int, Callable[[Expr, StaticFrame], Values]] = {
            s.DEFINITION: self._definition,
            s.PROPERTY: self._property,
            s.INSTANCE: self._instance,
            s.ALIAS: lambda expr, frame: (v.Alias(expr[1], frame),),
            s.DECLARED: self._declared,
            s.EITHER: lambda expr, frame: self.any_of(expr[1], frame),
            s.WHEN: self._when,
            s.INSIDE: self._inside,
            s.ITEMS: lambda expr, frame: (v.Container(expr, frame),),
            s.EACH: lambda expr, frame: self.items(self.evaluate(expr[1], frame)),
            s.NOT: self._not,
            s.SHORT_CIRCUIT: self._short_circuit,
            s.EQUALS: self._equals,
            s.IS_THIS_THREAD: self._is_this_thread,
            s.FACT: lambda expr, frame: (v.FACTS[expr[1]],),
        }

    def evaluate(self, expr: Expr, frame: StaticFrame) -> Values:
        tag = expr[0]
        if tag == s.NAME:
            return self.lookup(expr[1], frame)
        if tag == s.OTHER:
            return _PLAIN if expr[1] == "plain" else ANYTHING
        if tag == s.GIVEN:
            given: Values = expr[1]
            return given
        if tag == s.CONSTANT:
            return (v.Constant(expr[1]),)
        # Summaries live as long as the analysis, so the identity of an expression is a safe key.
        known = frame.memo.get(id(expr))
        if type(known) is tuple:
            return known
        return self.remember(frame.memo, id(expr), self.handlers[tag], expr, frame)

    def evaluate_once(self, expr: Expr, frame: StaticFrame) -> Values:
        """For an expression that is in no summary, whose `id` would be no safe key."""
        return self.handlers[expr[0]](expr, frame)

    def any_of(self, exprs: Iterable[Expr], frame: StaticFrame) -> Values:
        return union([self.evaluate(expr, frame) for expr in exprs])

    def remember(
        self, memo: v.Memo, key: object, work: Callable[[Any, Any], Values], one: Any, two: Any
    ) -> Values:
        """`work(one, two)`, done once. A question that leads back to itself hears "unknown" there.

        An answer that heard so about a question still open is incomplete, and is not kept.
        """
        known = memo.get(key)
        if known is not None:
            if isinstance(known, tuple):
                return known
            self._rests_on = min(self._rests_on, known)
            return ANYTHING
        depth = self._depth
        if depth >= MAX_DEPTH:
            self._rests_on = 0
            return ANYTHING
        memo[key] = depth
        self._depth = depth + 1
        before, self._rests_on = self._rests_on, MAX_DEPTH
        answer = memo[key] = work(one, two)
        self._depth = depth
        if self._rests_on < depth and self._retries < _MAX_RETRIES:
            self._retries += 1
            del memo[key]
            before = min(before, self._rests_on)
        elif depth == 0:
            self._retries = 0
        self._rests_on = before
        return answer

    def lookup(self, name: str, frame: StaticFrame) -> Values:
        while name not in frame.scope.body.names:
            outer = frame.outer
            if outer is None:
                starred = self._starred(frame.scope.module, name)
                return starred or (self.library.attribute("", name),)
            while outer.outer is not None and outer.scope.body.kind == s.CLASS:
                outer = outer.outer
            frame = outer
        known = frame.memo.get(name)
        if type(known) is tuple:
            return known
        return self.remember(frame.memo, name, self._bound, name, frame)

    def _bound(self, name: str, frame: StaticFrame) -> Values:
        exprs = frame.scope.body.names[name]
        if len(exprs) == 1 and exprs[0][0] == s.PARAMETER:
            return self.evaluate_once((s.PARAMETER, name), frame)
        found = self.evaluate(exprs[0], frame) if len(exprs) == 1 else self.any_of(exprs, frame)
        if frame.outer is None and v.all_constant(found):
            return self.with_outside_stores(found, name, [frame.scope.module], name.isupper())
        return found

    def of_module(self, module: v.Module, name: str) -> Values:
        if module.scopes and name in module.scopes[0].body.names:
            return self.lookup(name, module.scopes[0].general())
        child = self.index.layout.child(module.stem, name)
        return self._starred(module, name) if child is None else (self.index.module(child),)

    def _starred(self, module: v.Module, name: str) -> Values:
        """What the module's star imports bring in under this name."""
        if not module.scopes or "*" not in module.scopes[0].body.names or name.startswith("_"):
            return ()
        found = self.remember(self._memo, (module, name), self._search_stars, module, name)
        return tuple(each for each in found if type(each) is not v.Marker)

    def _search_stars(self, module: v.Module, name: str) -> Values:
        for source in reversed(self.lookup("*", module.scopes[0].general())):
            if type(source) is v.Module and (found := self.of_module(source, name)):
                return found
            if type(source) is str and f"{source}.{name}" in self.library:
                return (self.library.attribute(source, name),)
        return ()

    def with_outside_stores(
        self, found: Values, name: str, owners: Sequence[v.Value], is_fixed: bool
    ) -> Values:
        """An attribute that is missing or only a constant, with what others store there."""
        if self.index.is_mentioned(f"{name}="):
            found, is_fixed = union([found, self.stored_on(owners, name)]), False
        return (*found, v.VARIES) if found and not is_fixed else found

    def stored_on(self, owners: Sequence[v.Value], name: str) -> Values:
        found = []
        for store, frame in self.stores(name):
            for owner in self.evaluate(store[1], frame):
                if (owner.cls if type(owner) is v.Instance else owner) in owners:
                    found.append(self.evaluate(store[3], frame))
        return union(found)

    def stores(self, name: str) -> list[tuple[s.Expr, StaticFrame]]:
        """Each `other.name = value` of the project."""
        return [
            (site[1], scope.general())
            for scope in self.index.mentioning(f"{name}=")
            for site in scope.body.accesses[f"{name}="]
        ]

    def _definition(self, expr: Expr, frame: StaticFrame) -> Values:
        scope = frame.scope.module.scopes[expr[1]]
        return (self.index.classes.get(scope) or v.Closure(scope, frame, None, False),)

    def _property(self, expr: Expr, frame: StaticFrame) -> Values:
        accessors = self.evaluate(expr[1], frame)
        return tuple(v.Property(each) if type(each) is v.Closure else each for each in accessors)

    def _instance(self, expr: Expr, frame: StaticFrame) -> Values:
        found: list[Values] = []
        for kind in self.evaluate(expr[1], frame):
            if type(kind) is v.Class:
                found.append((kind.instance,))
            elif type(kind) is v.Alias:
                found.append(self.evaluate(kind.expr, kind.frame))
            elif isinstance(kind, str | v.Constant) or kind is v.PLAIN:
                found.append((kind,))
            else:
                found.append(ANYTHING)
        return union(found)

    def _declared(self, expr: Expr, frame: StaticFrame) -> Values:
        declared = self.evaluate(expr[1], frame)
        assigned = self.evaluate(expr[2], frame)
        if expr[2][0] == s.PARAMETER and assigned and v.all_constant(assigned):
            return assigned  # What this caller passed.
        if self.is_vague(declared):
            return assigned if v.is_known_object(assigned) else union([declared, assigned])
        # The value can add to a sound annotation: a queue's bound, a registry's functions.
        extra = [each for each in assigned if type(each) is v.Container or each in v.FACTS.values()]
        return union([declared, tuple(extra)])

    def is_vague(self, declared: Values) -> bool:
        """Whether an annotation leaves open what the object is."""
        for value in declared:
            if value is v.UNKNOWN:
                return True
            if type(value) is str and v.PLAIN in declared:
                return True  # Such as `Client | AsyncClient`.
            if type(value) is v.Instance and frameworks.PROTOCOL in value.cls.bases:
                return True
        return False

    def _when(self, expr: Expr, frame: StaticFrame) -> Values:
        return self.evaluate(expr[2], frame) if self.is_live(expr[1], frame) else ()

    def _inside(self, expr: Expr, frame: StaticFrame) -> Values:
        return self.evaluate(expr[2], frame.scope.module.scopes[expr[1]].general())

    def entries(self, container: v.Container, key: object = None) -> Values:
        pairs = container.expr[1]
        wanted = [item for at, item in pairs if key is None or at is None or at == key]
        return self.any_of(wanted, container.frame)

    def items(self, iterables: Values) -> Values:
        """What a loop over these gives."""
        found: list[Values] = []
        for iterable in iterables:
            if type(iterable) is v.Container and not iterable.expr[2]:
                found.append(self.entries(iterable))
            elif type(iterable) is v.Generator:
                found.append(self.yielded(iterable.frame))
            elif type(iterable) is str:
                found.append((self.library.listed_result(f"{iterable}.__next__") or v.UNKNOWN,))
        return union(found) or ANYTHING

    def yielded(self, frame: StaticFrame) -> Values:
        found = self.any_of(frame.scope.body.yields, frame)
        if v.is_known_object(found) or frame.outer is None:
            return found
        annotated = self.evaluate(frame.scope.body.annotation, frame.outer)
        declared = self.items(tuple(each for each in annotated if type(each) is v.Container))
        return declared if v.is_known_object(declared) else found

    def is_live(self, guard: int, frame: StaticFrame) -> bool:
        """False if a constant rules out the code under this guard."""
        guards, memo = frame.scope.body.guards, frame.memo
        unseen = []
        while guard != s.UNGUARDED and guard not in memo:
            unseen.append(guard)
            guard = guards[guard][2]
        live = memo.get(guard, v.TRUE) is v.TRUE
        for number in reversed(unseen):
            test, wanted, _ = guards[number]
            live = live and _truth(self.evaluate(test, frame)) in (wanted, None)
            memo[number] = v.TRUE if live else v.FALSE
        return live

    def _not(self, expr: Expr, frame: StaticFrame) -> Values:
        truth = _truth(self.evaluate(expr[1], frame))
        return _PLAIN if truth is None else (v.Constant(not truth),)

    def _short_circuit(self, expr: Expr, frame: StaticFrame) -> Values:
        *firsts, last = expr[1]
        ends_on, found = expr[2], list[Values]()
        for operand in firsts:
            values = self.evaluate(operand, frame)
            truth = _truth(values)
            if truth is ends_on:
                return union([*found, values])
            if truth is None:
                found.append(values if ends_on else v.FALSE)
        return union([*found, self.evaluate(last, frame)])

    def _equals(self, expr: Expr, frame: StaticFrame) -> Values:
        left, right = self.evaluate(expr[1], frame), self.evaluate(expr[2], frame)
        if right == (v.NONE,) and _truth(left):
            return v.FALSE
        if left and len(right) == 1 and v.all_constant(left + right):
            return union((v.Constant(each == right[0]),) for each in left)
        return _PLAIN

    def _is_this_thread(self, expr: Expr, frame: StaticFrame) -> Values:
        """We follow only code that runs on the loop, so this thread is the loop's."""
        threads = set(self.evaluate(expr[1], frame)) - {v.NONE}
        return v.TRUE if threads == {frameworks.LOOP_THREAD} else _PLAIN


def _truth(values: Values) -> bool | None:
    truths = set()
    for value in values:
        if type(value) is v.Constant:
            truths.add(bool(value.value))
        elif type(value) is v.Closure or value == frameworks.LOOP:
            truths.add(True)
        else:
            return None
    return truths.pop() if len(truths) == 1 else None
