"""A trace's call tree, as text."""

from collections import Counter
from collections.abc import Iterator

from bulldogger.base.terminal import Style, count, one_line
from bulldogger.model.entry import Entry
from bulldogger.model.trace import CallEvent, ReturnEvent
from bulldogger.trace.read.tree import CallTree, TreeNode
from bulldogger.values.redact import REDACTED

_MOST_LINES = 120
_FEWEST_LEVELS = 2
_ARGUMENTS_WIDTH = 100
_VALUE_WIDTH = 60


def call_tree(tree: CallTree, style: Style) -> str:
    """As many levels as fit; what lies deeper is counted."""
    levels = _levels_that_fit(tree)
    lines = [line for top in tree.tops for line in _lines(top, 0, levels, style)]
    if len(lines) > _MOST_LINES:
        more = count(len(lines) - _MOST_LINES, "more line")
        lines[_MOST_LINES:] = [style.dim(f"… {more}; an export to SQLite has every call")]
    return "\n".join([style.bold(f"{count(tree.calls, 'call')}, {tree.raised} raised"), *lines])


def _levels_that_fit(tree: CallTree) -> int:
    lines: Counter[int] = Counter()
    for top in tree.tops:
        for level, node in top.walk():
            lines[level] += 1
            lines[level + 1] += len(node.folded)
    total = 0
    for level in sorted(lines):
        total += lines[level]
        if total > _MOST_LINES:
            return max(level - 1, _FEWEST_LEVELS)
    return len(lines)


def _lines(node: TreeNode, level: int, levels: int, style: Style) -> Iterator[str]:
    indent = "  " * level
    if node.call is None:
        yield style.cyan(one_line(node.title or "outside any test", 200))
    else:
        hidden = node.size() if level == levels else 0
        hidden += node.end.get("calls_omitted", 0) if node.end else 0
        note = style.dim(f"  [+{count(hidden, 'call')}]") if hidden else ""
        yield f"{indent}{_call(node.call, style)} {_outcome(node.end, style)}{note}"
    if level < levels:
        for child in node.children:
            yield from _lines(child, level + 1, levels, style)
        for method, folded in node.folded.items():
            calls = count(folded.calls, "more call" if node.kept[method] else "call")
            raised = f", {folded.raised} raised" if folded.raised else ""
            yield f"{indent}  {style.dim(f'… {calls} of {one_line(method, 100)}{raised}')}"


def _call(call: CallEvent, style: Style) -> str:
    args = ", ".join(f"{name}={_value(entry)}" for name, entry in call["args"].items())
    return f"{style.bold(one_line(call['method'], 100))}({one_line(args, _ARGUMENTS_WIDTH)})"


def _outcome(end: ReturnEvent | None, style: Style) -> str:
    if end is None:
        return style.yellow("(did not finish)")
    if "exception" not in end:
        return f"-> {_value(end.get('return', {}))}"
    exception = end["exception"]
    text = ": ".join(filter(None, (exception["class"], exception["message"])))
    return style.red(one_line(f"raised {text}", _ARGUMENTS_WIDTH))


def _value(entry: Entry) -> str:
    return one_line(entry.get("value", REDACTED), _VALUE_WIDTH)
