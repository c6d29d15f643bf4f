"""From a diff to the tests that it affects."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bulldogger.impact import nodes
from bulldogger.impact.nodes import Chain, Chains, Change, Node, Reason
from bulldogger.impact.select.changes import follow_changes
from bulldogger.impact.select.diff import Diff
from bulldogger.impact.select.name_index import NameIndex
from bulldogger.impact.select.present import Present
from bulldogger.impact.select.propagate import UNIMPORTABLE, Propagation
from bulldogger.impact.store.database import Database, StoredTest, unpack

_CHAINS_PER_TEST = 3


@dataclass
class Impact:
    changes: list[Change] = field(default_factory=list)
    everything: Chain | None = None  # Why all tests are affected, if they are.
    chains: dict[str, Chains] = field(default_factory=dict)  # By test key.
    uncovered: list[Node] = field(default_factory=list)

    def first_chains(self, keys: Iterable[str]) -> dict[str, Chain]:
        """For those of the tests that are affected, one reason each."""
        if self.everything:
            return dict.fromkeys(keys, self.everything)
        return {key: self.chains[key][0] for key in keys if key in self.chains}


def impact_of(
    diff: Diff, store: Database, present: Present, tests: dict[str, StoredTest]
) -> Impact:
    unseen = [each for each in diff.inputs if each.node == nodes.ANY_FILE]
    seen = replace(diff, inputs=[each for each in diff.inputs if each not in unseen])
    impact = _impact_of(seen, store, present, tests)
    if unseen and not impact.everything:
        # A test with a `depends` rule has said which files its programs read.
        declared = store.number(nodes.DECLARED)
        exempt = {key for key, needs in store.needs() if declared and declared in unpack(needs)}
        more = _impact_of(Diff(inputs=unseen), store, present, tests)
        for key, chain in more.first_chains(tests.keys() - exempt).items():
            impact.chains.setdefault(key, (chain,))
    return impact


def _impact_of(
    diff: Diff, store: Database, present: Present, tests: dict[str, StoredTest]
) -> Impact:
    if not diff:
        return Impact()
    propagation = Propagation(NameIndex(store, present, diff))
    changes = follow_changes(diff, propagation)
    impact = Impact(changes)
    if nodes.WHOLE_PROCESS in propagation.touched:
        impact.everything = propagation.chain(nodes.WHOLE_PROCESS)
        return impact
    impact.chains, held = _holders(propagation)
    _add_witnesses(impact, propagation, tests)
    for node, how in changes:
        is_test = node.name.rpartition(".")[2].startswith("test")
        if node.kind == nodes.FUNCTION and how != "removed" and not is_test:
            number = store.number(node)
            if number is None or not (number in held or propagation.is_served(number)):
                impact.uncovered.append(node)
    return impact


def _holders(propagation: Propagation) -> tuple[dict[str, Chains], set[int]]:
    """The tests that hold a touched node, and the numbers of the nodes that are held."""
    store = propagation.index.store
    touched = {number: node for node in propagation.touched if (number := store.number(node))}
    rank = {number: position for position, number in enumerate(touched)}  # Nearest a change first.
    wanted = frozenset(touched)
    found: dict[str, Chains] = {}
    held: set[int] = set()
    known: dict[tuple[int, ...], Chains] = {}
    for key, packed in store.needs() if wanted else ():
        if hits := wanted.intersection(unpack(packed)):
            held |= hits
            nearest = tuple(sorted(hits, key=rank.__getitem__)[:_CHAINS_PER_TEST])
            if nearest not in known:
                by_change = {(c := propagation.chain(touched[n]))[-1]: c for n in reversed(nearest)}
                known[nearest] = tuple(sorted(by_change.values(), key=lambda c: (len(c), c)))
            found[key] = known[nearest]
    return found, held


def _add_witnesses(impact: Impact, propagation: Propagation, tests: dict[str, StoredTest]) -> None:
    """An import that may now fail must be tried, even if no test relies on what changed."""
    risky = [node for node in propagation.touched if node.kind == nodes.IMPORT]
    risky = [node for node in risky if node.path in propagation.index.sources]
    by_file = collections.defaultdict(list)
    for test in tests.values() if risky else ():
        by_file[test.file].append(test)
    chosen = {tests[key].file for key in impact.chains if key in tests}
    for node in risky:
        if node.path in chosen or Node(UNIMPORTABLE, node.path) in propagation.touched:
            continue
        files = _importing_files(node.path, propagation.index, chosen)
        if files is None or (chosen and by_file.keys().isdisjoint(files)):
            continue  # A selected test imports it, or else the runner does for every test.
        candidates = [test for file in files for test in by_file[file]] or tests.values()
        if candidates:
            witness = min(candidates, key=lambda test: test.id)
            (first, *rest) = propagation.chain(node)
            impact.chains[witness.key] = ((Reason(first.node, "must be tried, and runs"), *rest),)
            chosen.add(witness.file)


def _importing_files(path: str, index: NameIndex, chosen: set[str]) -> list[str] | None:
    """The file and all that import it at their top, or None if one of them is chosen."""
    files, seen = [path], {path}
    for file in files:
        for importer in index.importers(file):
            if importer.kind == nodes.STATEMENT and importer.path not in seen:
                if importer.path in chosen:
                    return None
                seen.add(importer.path)
                files.append(importer.path)
    return files
