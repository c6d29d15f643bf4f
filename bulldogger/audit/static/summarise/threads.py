"""Work that is handed to another thread, and the futures that are known to have finished.

`to_thread(load, path)` does not run `load` here, but tells what its argument is. And after
`await wrap_future(future)`, `future.result()` cannot block.
"""

import ast
from collections.abc import Sequence

from bulldogger.audit.static import summary as s
from bulldogger.audit.static.summarise.annotations import last_name
from bulldogger.audit.static.summarise.builder import ScopeBuilder
from bulldogger.audit.static.summary import Expr

# Calls that take a function and its arguments: the function's position, if it is not `target`.
DEFERRING = {
    "partial": 0,
    "to_thread": 0,
    "run_in_threadpool": 0,
    "submit": 0,
    "run_in_executor": 1,
    "Thread": None,
}
WAITING = {"wrap_future", "wait", "wait_for", "gather"}


def note_deferred(name: str, node: ast.Call, call: Expr, scope: ScopeBuilder) -> None:
    """The call that `partial(f, x)` or `Thread(target=f, args=(x,))` stands for."""
    at = DEFERRING[name]
    options = {each.arg: each.value for each in node.keywords}
    if at is not None and at < len(node.args):
        function, given = node.args[at], node.args[at + 1 :]
        later = (s.CALL, call[2][at], call[2][at + 1 :], call[3])
    elif "target" in options:
        function, given = options["target"], getattr(options.get("args"), "elts", [])
        keywords = dict(call[3])
        arguments = tuple((s.ITEM, keywords["args"], position) for position in range(len(given)))
        later = (s.CALL, keywords["target"], arguments, ())
    else:
        return
    scope.add_site(s.DEFERRED, later, function)
    scope.mention(last_name(function))
    if name != "partial":
        consume_elsewhere(given, scope)


def runs_in_thread(function: ast.expr) -> bool:
    """`to_thread.run_sync` and `sync_to_async(f)`, which `DEFERRING` cannot spell."""
    if type(function) is ast.Call:
        return last_name(function.func).endswith("sync_to_async")
    return type(function) is ast.Attribute and last_name(function.value) == "to_thread"


def consume_elsewhere(arguments: Sequence[ast.expr], scope: ScopeBuilder) -> None:
    """A generator expression counts where it is written, unless a thread is given it."""
    for each in arguments:
        guard = scope.generators.get(each.id if type(each) is ast.Name else each)
        if guard is not None:
            scope.rule_out(guard)


def note_finished(
    name: str, node: ast.Call, call: Expr, is_awaited: bool, first_site: int, scope: ScopeBuilder
) -> None:
    """After a wait that cannot end early, its futures are done."""
    if name != "wait_for" and any(x.arg in ("timeout", "return_when") for x in node.keywords):
        return
    if is_awaited:
        calls = [site[1] for site in scope.sites[first_site:] if site[0] <= s.AWAITED]
        futures = [each[2][0] for each in calls if each[2] and _is_wrapping(each[1])]
    else:
        waits_for_all = name == "wait" and len(call[2]) == 1 and "concurrent" in scope.file.packages
        futures = [(s.EACH, call[2][0])] if waits_for_all else []
    for future in futures:
        scope.require((s.CALL, scope.file.attribute(future, "done"), (), ()), True)


def _is_wrapping(callee: Expr) -> bool:
    return callee[0] in (s.NAME, s.ATTRIBUTE, s.IMPORT) and "wrap_future" in callee
