"""What the rules get to see of a call: its constant arguments, and what is known around it."""

from collections.abc import Iterator

from bulldogger.audit.operations import CallSite
from bulldogger.audit.static import summary as s
from bulldogger.audit.static import values as v
from bulldogger.audit.static.evaluate import Evaluator
from bulldogger.audit.static.summary import Expr


def describe(call: Expr, guard: int, frame: v.Frame, evaluator: Evaluator) -> CallSite:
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
    return CallSite(constants, frozenset(facts))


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
