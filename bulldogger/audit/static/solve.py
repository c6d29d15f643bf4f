"""The analysis of the whole project, which is reused while no file's summary changes."""

import functools
import hashlib
import marshal
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bulldogger.audit.operations import OperationTable
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.call_graph import CallGraph
from bulldogger.audit.static.chains import BlockingChain, ChainFinder
from bulldogger.audit.static.resolve.calls import Calls
from bulldogger.audit.static.resolve.evaluate import Evaluator
from bulldogger.audit.static.resolve.index import ProjectIndex
from bulldogger.audit.static.resolve.library import LibraryNames
from bulldogger.host.unpatched import read_file
from bulldogger.source.cache import StoredValue, user_cache_file
from bulldogger.source.modules import ModuleMap


class Solution(NamedTuple):
    chains: list[BlockingChain]
    counts: tuple[int, int, int, int]  # On the loop: coroutines, functions, calls, unresolved ones.
    coroutines: list[tuple[str, str]]  # Path and qualified name.


@functools.cache
def code_version() -> str:
    """A digest of the audit's own code and tables, so that no change meets an old cache."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(os.path.dirname(os.path.dirname(__file__)))):
        for name in sorted(names):
            if name.endswith((".py", ".toml")):
                digest.update(read_file(os.path.join(folder, name)))
    return digest.hexdigest()


def solve(
    root: str,
    summaries: dict[str, s.CachedSummary],
    files: list[str],
    audited: set[str],
    extension: Mapping[str, Any],
    use_cache: bool,
) -> Solution:
    digests = {path: cached.digest for path, cached in summaries.items()}
    inputs = ascii((code_version(), digests, files, sorted(audited), extension))
    path = user_cache_file(root, "audit-outcome") if use_cache else None
    store = StoredValue(path, hashlib.sha256(inputs.encode()).hexdigest())
    if stored := store.read():
        return Solution([BlockingChain._make(chain) for chain in stored[0]], *stored[1:])

    table = OperationTable(extension)
    library = LibraryNames(table)
    layout = ModuleMap(files, os.path.basename(root), library.packages())
    index = ProjectIndex(_unpacked(summaries), layout)
    graph = CallGraph(Calls(Evaluator(index, library)), table.added)
    graph.run()
    coroutines = [
        (scope.module.path, scope.body.name)
        for scope in graph.reached
        if scope.body.kind == s.COROUTINE and scope.module.path in audited
    ]
    chains = list(ChainFinder(graph, audited.__contains__))
    solution = Solution(chains, _counts(graph, audited), coroutines)
    store.write(([tuple(chain) for chain in chains], *solution[1:]))
    return solution


def _unpacked(summaries: dict[str, s.CachedSummary]) -> Iterator[tuple[str, s.Summary]]:
    """Takes each summary out of its cached form, so that memory never holds both forms."""
    for path, cached in summaries.items():
        summaries[path] = cached._replace(summary=b"")
        yield path, s.Summary._make(marshal.loads(cached.summary))


def _counts(graph: CallGraph, audited: set[str]) -> tuple[int, int, int, int]:
    reached = {scope: seen for scope, seen in graph.reached.items() if scope.module.path in audited}
    return (
        sum(scope.body.kind == s.COROUTINE for scope in reached),
        len(reached),
        sum(calls for calls, _ in reached.values()),
        sum(unresolved for _, unresolved in reached.values()),
    )
