"""Daemons that follow the two ends of a chain."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.chains import Chain
from harness.daemons import Daemon, Fleet
from harness.programs import wait_for
from soak.draw import Draw

# A database cannot be dropped while one of its slots is in use.
SLOTS_IN_USE = """select 1 from pg_replication_slots
    where active and slot_name ~ '^reckon_' and database = current_database()"""


@contextmanager
def following(draw: Draw, chain: Chain[Any]) -> Iterator[Daemon]:
    """Gives the daemon of the primary, once both follow their tables."""
    ends = chain.databases[0], chain.databases[-1]
    settings = 'table = "t"\nfollow = true\n' + 'heartbeat = "pulse.beats"' * draw.needs_heartbeat
    try:
        with Fleet("primary", "replica") as nodes:
            for node, database in zip(nodes, ends):
                node.configure(database, settings).start()
            wait_for(lambda: all(node.table().get("following") for node in nodes), pause=0.2)
            yield nodes[0]
    finally:
        if draw.engine.is_postgres:
            wait_for(lambda: not any(each.run(SLOTS_IN_USE) for each in ends), pause=0.1)
