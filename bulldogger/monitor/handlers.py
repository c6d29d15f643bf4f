"""Which exception handlers run code and then pass the exception on.

    try: charge(cart)
    finally: cart.clear()       # By the time of the report, the cart that failed is empty.

Values must be read before such a handler: `finally`, `with`, and `except ...: raise`. Most handlers
are not of that kind, and reading at each would slow a green suite. We tell them apart by raw
opcodes, since `dis` takes a millisecond for each function.
"""

import dis
import enum
import re
from collections.abc import Callable, Iterator
from types import CodeType

_OP = dis.opmap
_LOADS_VARIABLE = {
    code for name, code in _OP.items() if name.startswith(("LOAD_FAST", "LOAD_DEREF"))
}
# What the expression after `except` is made of.
_NAMES_A_CLASS = {
    code
    for name, code in _OP.items()
    if name.startswith(("LOAD_", "BUILD_TUPLE", "CACHE", "EXTENDED_ARG", "NOP"))
}
# A `with` of one item whose exit touches no value. Green suites leave thousands of these.
_IDLE_WITH = r"\s*with [\w.]*\b(raises|assertRaises\w*|suppress|subTest|subtests\.test)\("
_SECOND_ITEM = r"\)\s*(as \w+\s*)?,\s*[\w.]+(\(.*\))?\s*(as \w+\s*)?:"

LineReader = Callable[[str, int], str]


class Handler(enum.Enum):
    IDLE = enum.auto()  # It changes nothing, or it ends the exception.
    SUBTEST = enum.auto()  # Idle too, and where a subtest's failure is reported.
    PASSES_ON = enum.auto()


def classify(code: CodeType, offset: int, read_line: LineReader) -> Handler:
    """The kind of the handler that starts at this offset."""
    ops, arguments = code.co_code[offset::2], code.co_code[offset + 1 :: 2]
    if ops[0] == _OP["SWAP"]:  # An inlined comprehension is about to drop its variables.
        return Handler.PASSES_ON
    if ops[0] != _OP["PUSH_EXC_INFO"]:  # The interpreter's own clean-up.
        return Handler.IDLE
    if ops[1] == _OP["WITH_EXCEPT_START"]:
        return _classify_with(code, offset + 2, read_line)
    first_other = next((op for op in ops[1:] if op not in _NAMES_A_CLASS), None)
    if ops[1] != _OP["POP_TOP"] and first_other != _OP["CHECK_EXC_MATCH"]:
        return Handler.PASSES_ON  # `finally`, or `except*`
    # Any later `raise` or `raise name` counts: too many only costs a snapshot.
    reraises = any(
        arguments[position] == 0
        or (arguments[position] == 1 and ops[position - 1] in _LOADS_VARIABLE)
        for position, op in enumerate(ops)
        if op == _OP["RAISE_VARARGS"]
    )
    return Handler.PASSES_ON if reraises else Handler.IDLE


def handlers_on_way_out(code: CodeType, offset: int) -> Iterator[int]:
    """The offsets of the handlers that an exception raised at this offset meets, in order."""
    if not code.co_exceptiontable:
        return
    entries = dis._parse_exception_table(code)  # type: ignore[attr-defined]
    for _ in entries:
        entry = next((each for each in entries if each.start <= offset < each.end), None)
        if entry is None:
            return
        offset = entry.target
        yield offset


def _classify_with(code: CodeType, offset: int, read_line: LineReader) -> Handler:
    number = next((line for start, end, line in code.co_lines() if start <= offset < end), None)
    line = read_line(code.co_filename, number) if number else ""
    idle = re.match(_IDLE_WITH, line)
    if idle is None or re.search(_SECOND_ITEM, line):
        return Handler.PASSES_ON
    return Handler.SUBTEST if idle[1].startswith("sub") else Handler.IDLE
