"""A table, and the kinds of writes that fool simpler comparisons."""

from harness import postgres_topology

FLUSH = postgres_topology.FLUSH
SCHEMA = "create table t(id int primary key, v text)"
ROWS = "insert into t select i, 'steady-' || i from generate_series(1, 3000) i"
DRIFT = "update t set v = 'x' where id = 2001; delete from t where id = 2002; insert into t values (9999, '')"
DRIFTED = [("changed", "2001"), ("missing", "2002"), ("extra", "9999")]


def busy(draw):
    queued = draw.randrange(5000, 5020)
    statement = draw.choice(
        [
            f"update t set v = '{draw.random()}' where id = {draw.randrange(10, 2000)}",
            f"update t set v = '{draw.random()}' where id = {draw.randrange(1, 4)}",
            "update t set v = case v when 'on' then 'off' else 'on' end where id = 5",
            f"insert into t values ({queued}, '{draw.random()}') on conflict do nothing",
            f"delete from t where id = {queued}",
        ]
    )
    return f"set local synchronous_commit = {draw.choice(['on', 'off'])}; {statement}"
