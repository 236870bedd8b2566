"""No wait for a database lasts for ever, and no slow query is taken for a frozen one.

It takes about 15 s to give a connection up, so each test runs several cases side by side.
"""

import os
import signal
from contextlib import suppress

import pytest
from e2e.black_hole import BlackHole
from harness.programs import finish, start, wait_for

TABLE = "create table t(id int primary key, v text)"
ROW = "insert into t values (1, 'a')"
ENGINES = {
    "postgres": (b"COPY", "select 1 as id from pg_sleep(20)"),
    "mysql": (b"SELECT t.", "select 1 + sleep(20) as id"),
}


@pytest.fixture
def launch(stack):
    def run(*arguments):
        client = start(*arguments, "--format=jsonl")
        stack.callback(client.kill)
        return client

    return run


@pytest.fixture
def freeze(stack):
    """Stops a process of the test's own server, until the test ends."""

    def thaw(process):
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT)

    def stop(process):
        os.kill(process, signal.SIGSTOP)
        stack.callback(thaw, process)

    return stop


def processes(database, condition):
    query = f"""select pid from pg_stat_activity
        where application_name = 'reckon' and datname = current_database() and {condition}"""
    return [process for (process,) in database.run(query)]


@pytest.mark.parametrize("name", ENGINES)
def test_a_black_hole_ends_the_run_and_a_silent_query_does_not(request, stack, launch, csv, name):
    make = request.getfixturevalue(name)
    scan, slow = ENGINES[name]
    file, database, target = csv("id,v\n1,a\n"), make(f"{TABLE}; {ROW}"), make(TABLE)

    def hole(*arguments):
        return stack.enter_context(BlackHole(*arguments))

    silent = launch("diff", make(f"create view t as {slow}"), csv("id\n1\n"), "--table=t")
    reader = launch("diff", file, hole(database, scan))
    server = launch("diff", file, hole(database, scan, True))
    writer = launch("repair", file, hole(target, b"INSERT INTO"), "--apply")
    dead = hole(database, None, True)
    dead.frozen.set()
    login = launch("diff", file, dead)
    deaf = hole(database, scan, True)
    cancelled = launch("diff", file, deaf)

    wait_for(deaf.frozen.is_set)
    cancelled.send_signal(signal.SIGINT)
    finish(cancelled).refused("cancelled")
    finish(login).refused("database_unavailable")
    assert "has frozen" in finish(reader).refused("database_unavailable")
    assert "answers no new connection" in finish(server).refused("database_unavailable")
    assert "has frozen" in finish(writer).stderr and writer.returncode == 2
    # The writer's session has been ended, though the link never closed.
    target.run("drop table t")
    assert finish(silent).status == 0


def test_a_stopped_backend_is_given_up_and_replaced(own_server, daemons, launch, freeze, csv):
    server = own_server()
    source, target, slow = (server.create() for _ in range(3))
    for database in source, target:
        database.run(f"{TABLE}; {ROW}")
    slow.run("create view t as select 1 as id, pg_sleep(600)::text as v")
    busy = launch("diff", slow, csv("id,v\n"), "--table=t")
    freeze(*wait_for(lambda: processes(slow, "wait_event = 'PgSleep'")))

    primary, _ = daemons(source, target)
    # The daemon keeps an idle connection for only a few seconds.
    freeze(wait_for(lambda: primary.reconcile().status == 0 and processes(target, "true"))[0])
    target.run("update t set v = 'b'")
    assert primary.reconcile("--settle=0s").rows == [("changed", "1")]
    assert "process is stopped" in finish(busy).refused("database_unavailable")


def test_a_frozen_change_stream_is_replaced_and_an_idle_one_is_kept(own_server, fleet, stack):
    database = own_server("max_slot_wal_keep_size = 1GB").admin
    database.run(f"{TABLE}; {ROW}")
    hole = stack.enter_context(BlackHole(database))
    nodes = [
        node.configure(url, 'table = "t"\nfollow = true').start()
        for node, url in zip(fleet("frozen", "idle"), (hole, database))
    ]
    for node in nodes:
        wait_for(lambda: node.table().get("following"))
    # Only the stream's feedback is a CopyData message of this length and kind.
    hole.trigger = b"d\0\0\0\x26r"
    wait_for(hole.frozen.is_set)
    database.run("insert into t values (2, 'b')")
    wait_for(lambda: nodes[0].table().get("rows") == 2)
    assert "has frozen" in nodes[0].log.read_text()
    assert "not_following" not in nodes[1].log.read_text()
    assert nodes[0].metric("reckon_scanned_rows_total") == 1
