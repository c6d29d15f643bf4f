"""Drop the nodes that nothing relies on any more, such as a temporary file of an earlier run."""

from bulldogger.impact import nodes
from bulldogger.impact.store.database import Database, unpack

_GROWTH = 1.05  # It reads all that the tests hold, so it waits until there is something to gain.


def prune(store: Database) -> None:
    (count,) = store.execute("SELECT count(*) FROM nodes").fetchone()
    before = store.meta("nodes_after_pruning", count)
    if count <= before * _GROWTH:
        store.set_meta("nodes_after_pruning", before)
        return
    serves = store.serves()
    held = set(serves).union(*serves.values(), *(unpack(needs) for _, needs in store.needs()))
    dead = [
        (number,)
        for number, node in store.all_nodes().items()
        if number not in held and node.name != nodes.NAMED
    ]
    store.executemany("DELETE FROM nodes WHERE id = ?", dead)
    store.executemany("DELETE FROM inputs WHERE node = ?", dead)
    store.forget()
    store.set_meta("nodes_after_pruning", count - len(dead))
