"""The frame in which a call runs a function, and what that run returns.

`send(block=False)` and `send(block=True)` may take different branches, so each gets a frame of its
own. Calls whose arguments tell nothing new share one.
"""

from collections import Counter

from bulldogger.audit.static import frameworks
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.resolve import classes
from bulldogger.audit.static.resolve import values as v
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.parameters import ParameterValues
from bulldogger.audit.static.resolve.values import ANYTHING, StaticFrame, Values, union
from bulldogger.audit.static.summary import Expr

# How many differing calls of one function are followed apart. The rest share its general frame.
MAX_FRAMES = 8
MAX_FRAMES_WITH_FUNCTIONS = 500  # Decorators, and helpers that take a function.

AWAITED = ("<awaited>", v.TRUE)  # Among bindings.
UNSEEN_ARGUMENTS: Expr = (s.CALL, s.UNKNOWN, (s.SPREAD,), ((None, s.UNKNOWN),))


class CallFrames:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._parameters = ParameterValues(evaluator)
        self._frames: dict[tuple[v.CodeScope, StaticFrame, v.Bindings], StaticFrame] = {}
        self._instances: dict[tuple[v.Class, v.Bindings], v.Instance] = {}
        self._counts: Counter[tuple[object, bool]] = Counter()

    def frame_for(self, function: v.Closure, call: Expr, caller: StaticFrame) -> StaticFrame:
        return self._frame(function, self._parameters.bind(function, call, caller))

    def awaited_frame(self, function: v.Closure, call: Expr, caller: StaticFrame) -> StaticFrame:
        """The frame of a plain function, which knows that what it returns is awaited."""
        return self._frame(function, (*self._parameters.bind(function, call, caller), AWAITED))

    def hands_over_code(self, function: v.Closure, call: Expr, caller: StaticFrame) -> bool:
        """Whether a function or a library's object gets in, where no annotation foretells it."""
        if function.outer is not function.outer.scope.frame:
            return True
        return bool(call[2] or call[3]) and self._parameters.passes_code(function, call, caller)

    def bare_frame(self, function: v.Closure) -> StaticFrame:
        """The frame of a call whose arguments we do not see, as for a property or by a library."""
        return self.frame_for(function, UNSEEN_ARGUMENTS, function.outer)

    def _frame(self, function: v.Closure, bindings: v.Bindings) -> StaticFrame:
        scope, outer = function.scope, function.outer
        if not bindings and outer is outer.scope.frame:
            return scope.general()
        frame = self._frames.get((scope, outer, bindings))
        if frame is None:
            is_nested = outer is not outer.scope.frame
            with_functions = is_nested or (scope.body.runs_arguments and _holds_code(bindings))
            if bindings and not self._has_room(scope, with_functions):
                return self._frame(function, ())
            frame = self._frames[scope, outer, bindings] = StaticFrame(scope, outer, bindings)
        return frame

    def _has_room(self, owner: object, with_functions: bool) -> bool:
        self._counts[owner, with_functions] += 1
        limit = MAX_FRAMES_WITH_FUNCTIONS if with_functions else MAX_FRAMES
        return self._counts[owner, with_functions] <= limit

    def construct(self, cls: v.Class, call: Expr, caller: StaticFrame) -> v.Instance:
        initialiser = classes.initialiser(self._evaluator, cls.instance)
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

    def initial_frame(self, instance: v.Instance) -> StaticFrame | None:
        initialiser = classes.initialiser(self._evaluator, instance)
        if initialiser is None:
            return None
        receiver = self._parameters.bind(initialiser, UNSEEN_ARGUMENTS, initialiser.outer)
        return self._frame(initialiser, receiver + instance.bindings)

    def returned(self, frame: StaticFrame) -> Values:
        return self._evaluator.remember(frame.memo, "<result>", self._returned, frame, None)

    def _returned(self, frame: StaticFrame, _: None) -> Values:
        body = frame.scope.body
        if body.yields:
            return (v.Generator(frame),)
        declared = self._evaluator.evaluate(body.annotation, frame.outer or frame)
        # `is_async(f) -> bool` and `running_loop() -> Loop | None` tell more than they declare.
        is_flag = v.all_constant(declared)
        if (is_flag and _holds_code(frame.bindings)) or (
            (is_flag or frameworks.LOOP in declared) and asks_for_loop(body)
        ):
            return self._evaluator.any_of(body.returns, frame)
        if not self._evaluator.is_vague(declared):
            return declared
        found = self._evaluator.any_of(body.returns, frame)
        return (
            found if v.is_known_object(found) or declared == ANYTHING else union([declared, found])
        )


def asks_for_loop(body: s.Body) -> bool:
    return any(site[0] == s.CALLED and "get_running_loop" in site[1][1] for site in body.sites)


def _holds_code(bindings: v.Bindings) -> bool:
    return any(type(each) in (v.Closure, v.Partial) for _, values in bindings for each in values)
