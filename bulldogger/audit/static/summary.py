"""What is kept of a file once its syntax tree is dropped.

Syntax trees are too large to keep for a whole project, and too slow to cache. A summary holds only
tuples, lists, dicts, names and numbers, so that `marshal` loads it at the speed of C. It holds no
source text: `mask_literal` replaces literals.

An *expression* is a tuple that starts with one of the tags below. It says only as much as is
needed to tell what object it gives. `db.query(1 + n)` becomes

    (CALL, (ATTRIBUTE, (NAME, "db"), "query"), (PLAIN,), ())
"""

from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

Expr = tuple[Any, ...]

NAME = 0  # name: anything that is ever bound to it
ATTRIBUTE = 1  # owner, name
CALL = 2  # callee, arguments, (keyword, argument) pairs; the keyword of `**x` is None
CONSTANT = 3  # value
PARAMETER = 4  # name
IMPORT = 5  # module, level, member, binds_top: see source.modules.Import
DEFINITION = 6  # number of the scope of a def, lambda or class
DECORATED = 7  # decorator, definition
PROPERTY = 8  # getter or setter
INSTANCE = 9  # class: an annotation
ALIAS = 10  # annotation, held in a variable
DECLARED = 11  # annotation, value
EITHER = 12  # alternatives
WHEN = 13  # number of a guard, value
INSIDE = 14  # number of another scope, value as seen from there
ITEMS = 15  # (key or None, value) pairs, is_mapping
ITEM = 16  # container, key or None
EACH = 17  # iterable: what a loop over it gives
ENTERED = 18  # context manager, name of its entering method
SUPER = 19  # name: an attribute of `super()`
NOT = 20  # operand
SHORT_CIRCUIT = 21  # operands, the truth that ends it: True for `or`
EQUALS = 22  # left, right
FACT = 23  # name of something known about an object, such as "nonblocking"
GIVEN = 24  # values: made during the analysis, never stored
IS_THIS_THREAD = 25  # a thread or its id
OTHER = 26  # remark

UNKNOWN: Expr = (OTHER, "unknown")
PLAIN: Expr = (OTHER, "plain")  # Text, a number or the like: nothing that it does can block.
STAR_ARGS: Expr = (OTHER, "plain", "rest")  # The value of `*args` and of `**kwargs`.
SPREAD: Expr = (OTHER, "spread")  # `*x` among arguments.
NONE: Expr = (CONSTANT, None)
TRUE: Expr = (CONSTANT, True)

# Names that no source can spell.
FORWARDED = "*"  # A call's last keyword, if it passes on its function's `*args` or `**kwargs`.
COMPUTED_NAME = "<any>"  # The attribute of `getattr(x, name)`.
ENTRIES = "<entries>"  # The attribute that stands for the `[...]` of an aiohttp application.

# A site is a place where code may run: action, expression, numbers of its position and its guard.
CodeSite = tuple[int, Expr, int, int]

CALLED = 0
AWAITED = 1  # A call right after `await`.
DEFERRED = 2  # A call that a thread or a partial will make: it only tells what the arguments are.
ENTER = 3
ITERATE = 4
READ = 5
STORE = 6  # The expression is an ATTRIBUTE with the stored value as a fourth element.

# A guard is a condition that holds: test, its truth, number of the guard around it.
Guard = tuple[Expr, bool, int]
UNGUARDED = -1

# name, position (None if keyword only), annotation, default. `*args` and `**kwargs` are left out,
# but an option that the function takes from `kwargs` is listed, as `*name`.
Parameter = tuple[str, int | None, Expr, Expr | None]

MODULE = "module"
CLASS = "class"
FUNCTION = "function"
COROUTINE = "coroutine"


class Body(NamedTuple):
    """A module, class or function. It is stored as a plain tuple."""

    kind: str
    name: str  # Qualified, as in `co_qualname`.
    parent: int  # Number of the enclosing scope; the module is 0.
    # A property's setter goes under `name=`; star imports under `*`.
    names: Mapping[str, Sequence[Expr]]
    guards: Sequence[Guard]
    sites: Sequence[CodeSite]
    accesses: Mapping[str, Sequence[CodeSite]]  # Reads by attribute name, stores by `name=`.
    decorators: Sequence[Expr]
    # Functions:
    receiver: str | None  # The name of `self` or `cls`.
    receives_class: bool
    parameters: Sequence[Parameter]
    runs_arguments: bool  # It calls a parameter, or defines a function that may.
    forwards: bool  # It passes on its `*args` or `**kwargs`.
    # What it adds to those: a PARAMETER for a key, else the value that takes their place.
    star_changes: Sequence[Expr]
    tested: Sequence[str]  # Names that a guard looks at.
    annotation: Expr
    returns: Sequence[Expr]
    yields: Sequence[Expr]
    # Classes:
    bases: Sequence[Expr]
    fields: Mapping[str, Sequence[Expr]]  # What methods store on `self`, as INSIDE expressions.


class Summary(NamedTuple):
    bodies: list[tuple[Any, ...]]
    mentions: dict[str, list[int]]  # The scopes that call `name`, or store `name=` on others.
    properties: list[tuple[str, int]]  # Attribute name, number of its class.
    packages: list[str]  # The top-level names that it imports from.


class CachedSummary(NamedTuple):
    """What the cache holds of a file. Positions stand apart, so moving code leaves `digest` be."""

    summary: bytes  # Marshalled.
    digest: bytes
    positions: bytes  # An array of POSITION_TYPE: the line, then the offset, of each.
    has_directives: bool


POSITION_TYPE: Final = "I"


def call_of(callee: Expr, *arguments: Expr) -> Expr:
    """A call that the source does not spell out. It has no identity, so use `evaluate_once`."""
    return (CALL, callee, arguments, ())


def argument(call: Expr, position: int | None, keyword: str) -> Expr | None:
    """The argument for a parameter: None if there is none, SPREAD if `*` or `**` may hold it."""
    arguments: tuple[Expr, ...] = call[2]
    keywords: tuple[tuple[str | None, Expr], ...] = call[3]
    spread = False
    for name, found in keywords:
        if name == keyword:
            return found
        spread = spread or name is None
    if position is not None:
        for at, found in enumerate(arguments):
            if at == position or found == SPREAD:
                return found
    return SPREAD if spread else None
