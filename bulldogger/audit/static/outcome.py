"""The analysis of the whole project, which is reused while no file's summary changes."""

import functools
import hashlib
import marshal
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bulldogger.audit.operations import OperationTable
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.calls import Calls
from bulldogger.audit.static.chains import Chains, Trail
from bulldogger.audit.static.evaluate import Evaluator
from bulldogger.audit.static.index import Index
from bulldogger.audit.static.library import Library
from bulldogger.audit.static.walk import Walk
from bulldogger.host.unpatched import read_file
from bulldogger.source.cache import Store, user_cache_file
from bulldogger.source.modules import ModuleMap


class Outcome(NamedTuple):
    trails: list[Trail]
    counts: tuple[int, int, int, int]  # On the loop: coroutines, functions, calls, unresolved ones.
    coroutines: list[tuple[str, str]]  # Path and qualified name.


@functools.cache
def code_version() -> str:
    """A digest of the audit's own code and tables, so that no change meets an old cache."""
    digest = hashlib.sha256()
    static = os.path.dirname(__file__)
    for folder in (static, os.path.dirname(static)):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".py", ".toml")):
                digest.update(read_file(os.path.join(folder, name)))
    return digest.hexdigest()


def solve(
    root: str,
    extracts: dict[str, s.Extract],
    files: list[str],
    audited: set[str],
    extension: Mapping[str, Any],
    use_cache: bool,
) -> Outcome:
    digests = {path: extract.digest for path, extract in extracts.items()}
    inputs = ascii((code_version(), digests, files, sorted(audited), extension))
    path = user_cache_file(root, "audit-outcome") if use_cache else None
    store = Store(path, hashlib.sha256(inputs.encode()).hexdigest())
    if stored := store.read():
        return Outcome([Trail._make(trail) for trail in stored[0]], *stored[1:])

    table = OperationTable(extension)
    library = Library(table)
    layout = ModuleMap(files, os.path.basename(root), library.packages())
    walk = Walk(Calls(Evaluator(Index(_summaries(extracts), layout), library)), table.added)
    walk.run()
    coroutines = [
        (scope.module.path, scope.body.name)
        for scope in walk.reached
        if scope.body.kind == s.COROUTINE and scope.module.path in audited
    ]
    outcome = Outcome(list(Chains(walk, audited.__contains__)), _counts(walk, audited), coroutines)
    store.write(([tuple(trail) for trail in outcome.trails], *outcome[1:]))
    return outcome


def _summaries(extracts: dict[str, s.Extract]) -> Iterator[tuple[str, s.Summary]]:
    """Takes each summary out of its extract, so that memory never holds both forms."""
    for path, extract in extracts.items():
        extracts[path] = extract._replace(summary=b"")
        yield path, s.Summary._make(marshal.loads(extract.summary))


def _counts(walk: Walk, audited: set[str]) -> tuple[int, int, int, int]:
    reached = {scope: seen for scope, seen in walk.reached.items() if scope.module.path in audited}
    return (
        sum(scope.body.kind == s.COROUTINE for scope in reached),
        len(reached),
        sum(calls for calls, _ in reached.values()),
        sum(unresolved for _, unresolved in reached.values()),
    )
