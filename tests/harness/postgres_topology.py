"""Replication between PostgreSQL servers, in the shapes that people run.

The databases of a cascade or of a two-way pair must be on different servers.
"""

import uuid
from pathlib import Path

from harness.databases import Postgres, PostgresServer, postgres_version
from harness.programs import wait_for
from harness.replication import subscribe

# An idle server leaves the end of its log unflushed for up to 20 s, and replicas wait for that.
FLUSH = "select lo_unlink(lo_create(0))"


def link(
    source: Postgres,
    target: Postgres,
    via: Path | None = None,
    tables: str = "all tables",
    parallel: bool = False,
    local_only: bool = False,
) -> None:
    """Subscribes without copying rows, under a name that no other slot has, and waits for the link.

    With `parallel`, PostgreSQL 16 and later hand every transaction to a parallel worker. With
    `local_only`, which needs 16 too, the source does not pass on what was replicated to it.
    """
    options, sender = ["origin = none"] * local_only, ""
    if parallel and postgres_version(source.server.programs) >= 16:
        options.append("streaming = parallel")
        sender = "-cdebug_logical_replication_streaming=immediate"
    name = f"feed_{uuid.uuid4().hex}"
    subscribe(
        source,
        target,
        via,
        copy=False,
        name=name,
        tables=tables,
        options=", ".join(options),
        sender_settings=sender,
    )
    wait_for(lambda: source.run(FLUSH) and _workers(target))


def two_way(first: Postgres, second: Postgres) -> None:
    """Each gets the other's own writes from now on. It needs PostgreSQL 16."""
    link(first, second, local_only=True)
    link(second, first, local_only=True)


def _subscriptions(subscriber: Postgres) -> list[str]:
    rows = subscriber.run(
        """select subname from pg_subscription
        where subdbid = (select oid from pg_database where datname = current_database())"""
    )
    return [name for (name,) in rows]


def _workers(subscriber: Postgres) -> set[int]:
    """The process that leads the applying of each of its running subscriptions."""
    rows = subscriber.run(
        f"""select pid from pg_stat_subscription where received_lsn is not null and relid is null
        and subname = any('{{{",".join(_subscriptions(subscriber))}}}')"""
    )
    return {pid for (pid,) in rows}


def pause(subscriber: Postgres) -> None:
    for name in _subscriptions(subscriber):
        subscriber.run(f"alter subscription {name} disable")
    wait_for(lambda: not _workers(subscriber))


def unsubscribe(subscriber: Postgres) -> None:
    for name in _subscriptions(subscriber):
        subscriber.run(f"drop subscription {name}")


def apply_errors(subscriber: Postgres) -> int:
    """How often one of its subscriptions has stopped on an error."""
    return int(
        subscriber.value(
            f"""select coalesce(sum(apply_error_count), 0) from pg_stat_subscription_stats
            where subname = any('{{{",".join(_subscriptions(subscriber))}}}')"""
        )
    )


def switch_over(old: PostgresServer, new: PostgresServer) -> None:
    """Promotes the standby `new`, and makes its primary `old` a standby of it."""
    wait_for(lambda: new.admin.run("select 1 from pg_stat_wal_receiver where status = 'streaming'"))
    old.admin.run(f"alter system set primary_conninfo = 'host={new.home} user=postgres'")
    # A clean stop sends the standby the whole log, so the two histories do not fork.
    old.stop("fast")
    new.call("pg_ctl", "-w", "promote")
    (old.data / "standby.signal").touch()
    old.start()


def limited_user(database: Postgres, rights: str = "select") -> str:
    """The URL of a role with these rights on the tables that there are, and no others.

    A standby has the role once it has replayed its primary's.
    """
    name = f"limited_{database.name}"
    exists = f"select 1 from pg_roles where rolname = '{name}'"
    if not database.run(exists) and not database.value("select pg_is_in_recovery()"):
        database.run(
            f"create role {name} login; grant {rights} on all tables in schema public to {name}"
        )
    wait_for(lambda: database.run(exists))
    return database.url(name)
