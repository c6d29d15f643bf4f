"""Join the store of a CI shard into ours. The later baseline wins, and each test's later record."""

import functools

from bulldogger.host.unpatched import exists, make_folder, read_file, real
from bulldogger.impact.nodes import Change
from bulldogger.impact.select import new_tests
from bulldogger.impact.select.affected import impact_of
from bulldogger.impact.select.diff import Diff, Edit, how_changed
from bulldogger.impact.select.present import Present
from bulldogger.impact.store import database, ledger, log
from bulldogger.impact.store.database import Database, StoredTest, pack, unpack
from bulldogger.project.output import write_atomically


def merge_store(shard: Database, ours: Database, present: Present) -> None:
    is_later = shard.meta("last_run", 0) >= ours.meta("last_run", 0)
    earlier, later = (ours, shard) if is_later else (shard, ours)
    tests = {earlier: _brought_forward(earlier, later, present, ours), later: _own(later, ours)}
    waiting = _unfound(shard, ours) | _unfound(ours, shard)
    taken = [
        test
        for key, test in tests[shard].items()
        if key not in tests[ours] or _freshness(test) > _freshness(tests[ours][key])
    ]
    ours.remove_tests(list(ours.tests().keys() - tests[ours].keys()))
    ours.set_tests([*tests[ours].values(), *taken])
    _copy_edges(shard, ours, {test.key for test in taken})
    _copy_baseline(shard, ours, replace=is_later)
    ours.set_unfound(waiting)
    known = set(ledger.attempts_in(ours))  # Shards share those of the cache that they began with.
    ledger.add(ours, [each for each in ledger.attempts_in(shard) if each not in known])


def merge_history(shard: str, output: str) -> None:
    lines = dict.fromkeys([*log.log_lines(output), *log.log_lines(shard)])
    write_atomically(real.join(output, log.LOG), sorted(lines))  # Each starts with its time.
    theirs, folder = (real.join(each, log.SELECTIONS) for each in (shard, output))
    for name in real.listdir(theirs) if exists(theirs) else ():
        if log.SELECTION_FILE.fullmatch(name):
            make_folder(folder)
            write_atomically(real.join(folder, name), [read_file(real.join(theirs, name))])


def _freshness(test: StoredTest) -> tuple[float, bool]:
    return test.ran_at, test.stale is None


def _own(source: Database, ours: Database) -> dict[str, StoredTest]:
    """The store's tests, with their chains numbered as in ours."""
    renumbered = functools.cache(lambda number: ours.chain_number(source.chain(number)))
    return {
        key: test._replace(stale=test.stale and renumbered(test.stale))
        for key, test in source.tests().items()
    }


def _brought_forward(
    earlier: Database, later: Database, present: Present, ours: Database
) -> dict[str, StoredTest]:
    """The earlier store's tests, marked stale where the two baselines differ for them."""
    tests, diff = _own(earlier, ours), _between(earlier, later)
    impact = impact_of(diff, earlier, present, tests)
    number = functools.cache(ours.chain_number)
    for key, chain in impact.first_chains(tests).items():
        tests[key] = tests[key]._replace(stale=tests[key].stale or number(chain))
    for key in new_tests.removed_tests(diff, tests):
        del tests[key]
    return tests


def _between(earlier: Database, later: Database) -> Diff:
    sources, inputs = later.sources(), later.inputs()
    files = earlier.meta("python_files")
    return Diff(
        edits=[
            Edit(path, earlier.outline(path), later.outline(path))
            for path, source in earlier.sources().items()
            if path in sources and sources[path].digest != source.digest
        ],
        added=sorted(set(later.meta("python_files", ())).difference(files)) if files else [],
        inputs=[
            Change(node, how_changed(node, was.state, inputs[node].state))
            for node, was in earlier.inputs().items()
            if node in inputs and inputs[node].state != was.state
        ],
    )


def _unfound(source: Database, other: Database) -> new_tests.Unfound:
    """What the one has not run, unless the other has."""
    done = set(other.meta("python_files", ())) - {path for path, _ in other.unfound()}
    found = {(test.file, test.name) for test in other.tests().values()}
    return {
        entry
        for entry in source.unfound()
        if entry[1] == new_tests.UNLOADABLE or not (entry[0] in done or entry in found)
    }


def _copy_edges(shard: Database, ours: Database, keys: set[str]) -> None:
    numbers = {number: ours.numbered(node) for number, node in shard.all_nodes().items()}

    def renumbered(packed: bytes) -> list[int]:
        return [numbers[number] for number in unpack(packed)]

    for key, recorded, learned in shard.execute("SELECT * FROM needs"):
        if key in keys:
            ours.set_needs([(key, pack(renumbered(recorded)))])
            ours.learn(key, renumbered(learned))
    known = ours.serves()
    ours.set_serves(
        {
            numbers[consumer]: {*known.get(numbers[consumer], ()), *(numbers[n] for n in needs)}
            for consumer, needs in shard.serves().items()
        }
    )


def _copy_baseline(shard: Database, ours: Database, *, replace: bool) -> None:
    sources, inputs = ours.sources(), ours.inputs()
    for path, source in shard.sources().items():
        known = sources.get(path, source)
        winner, version = (shard, source) if replace or path not in sources else (ours, known)
        late = source.late or known.late
        ours.set_source(path, database.Source(version.digest, None, late), winner.outline(path))
    for node, state in shard.inputs().items():
        if replace or node not in inputs:
            ours.set_input(node, state._replace(stamp=None))
    if replace:
        ours.executemany("REPLACE INTO meta VALUES (?, ?)", shard.execute("SELECT * FROM meta"))
        ours.set_meta("runner_config", list(shard.runner_config))  # Its digests cover just this.
    ours.executemany(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (kind, path, name) DO UPDATE SET at = max(at, excluded.at)",
        shard.execute("SELECT * FROM changes"),
    )
