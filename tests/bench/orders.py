"""The `orders` workload: a table of six columns, and drift planted in a copy of it."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.databases import Postgres, PostgresServer, Sqlite
from harness.mysql import MARIADB, Mysql, MysqlServer

POSTGRES_TABLE = """create table orders(id bigint, customer_id int, status text,
    amount numeric(12,2), created_at timestamptz, note text)"""
POSTGRES_ROWS = """select i, i * 7919 % 1000003, (array['new','paid','packed','sent','done'])[i % 5 + 1],
    i * 31 % 100000 / 100.0, timestamptz '2024-01-01Z' + i * interval '3.000017 s',
    case when i % 10 > 0 then md5(i::text) end"""

MARIADB_TABLE = """create table orders(id bigint primary key, customer_id int, status varchar(10),
    amount decimal(12,2), created_at datetime(6), note varchar(32))"""
MARIADB_ROWS = """select seq, seq * 7919 % 1000003, elt(seq % 5 + 1, 'new','paid','packed','sent','done'),
    seq * 31 % 100000 / 100, '2024-01-01' + interval seq * 3000017 microsecond,
    if(seq % 10 > 0, md5(seq), null)"""
MARIADB_BATCH = 100_000

SQLITE_TABLE = """create table orders(id integer primary key, customer_id int, status text,
    amount numeric, created_at text, note text)"""
SQLITE_ROWS = """select value, value * 7919 % 1000003,
    case value % 5 when 0 then 'new' when 1 then 'paid' when 2 then 'packed' when 3 then 'sent'
    else 'done' end, value * 31 % 100000 / 100.0, datetime(1704067200 + value * 3, 'unixepoch'),
    case when value % 10 > 0 then hex(randomblob(16)) end"""


@dataclass
class Drift:
    """Scattered rows, of which 60% are changed, 20% missing and 20% extra."""

    changed: list[int]
    missing: list[int]
    extra: list[int]

    @staticmethod
    def plan(rows: int, differences: int) -> "Drift":
        keys = random.Random(differences).sample(range(1, rows + 1), differences)
        fifth = differences // 5
        return Drift(keys[2 * fifth :], keys[:fifth], keys[fifth : 2 * fifth])

    def source_sql(self) -> str:
        return f"delete from orders where id in ({_listed(self.extra)});"

    def target_sql(self) -> str:
        return f"""delete from orders where id in ({_listed(self.missing)});
            update orders set amount = amount + 1 where id in ({_listed(self.changed)});"""

    def expected(self) -> list[tuple[str, str]]:
        rows = [(key, change) for change, keys in vars(self).items() for key in keys]
        return [(change, str(key)) for key, change in sorted(rows)]


def _listed(keys: list[int]) -> str:
    return ",".join(map(str, keys)) or "null"


def fill_postgres(database: Postgres, rows: int) -> None:
    database.run(
        f"""{POSTGRES_TABLE};
        insert into orders {POSTGRES_ROWS} from generate_series(1::bigint, {rows}) i;
        alter table orders add primary key (id)"""
    )
    database.run("vacuum (freeze, analyze) orders")
    database.run("checkpoint")


def fill_both(source: Postgres, target: Postgres, rows: int, drift: Drift) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(fill_postgres, (source, target), (rows, rows)))
    source.run(drift.source_sql())
    target.run(drift.target_sql())


@contextmanager
def postgres_pair(rows: int, drift: Drift) -> Iterator[tuple[Postgres, Postgres]]:
    with PostgresServer() as first, PostgresServer() as second:
        fill_both(first.admin, second.admin, rows, drift)
        yield first.admin, second.admin


def fill_mariadb(database: Mysql, rows: int) -> None:
    """Works on MySQL too. The rows are not logged."""
    database.run(
        f"""set sql_log_bin = 0; {MARIADB_TABLE};
        create table digits(n int primary key);
        insert into digits values {",".join(f"({n})" for n in range(MARIADB_BATCH))}"""
    )
    for first in range(1, rows + 1, MARIADB_BATCH):
        numbers = f"select {first} + n as seq from digits where n <= {rows - first}"
        database.run(f"set sql_log_bin = 0; insert into orders {MARIADB_ROWS} from ({numbers}) s")
    database.run("set sql_log_bin = 0; drop table digits; analyze table orders")


@contextmanager
def mariadb_pair(rows: int, drift: Drift) -> Iterator[tuple[Mysql, Mysql]]:
    def start() -> MysqlServer:
        return MysqlServer("--innodb-buffer-pool-size=1G", program=MARIADB)

    with start() as first, start() as second:
        pair = first.create(), second.create()
        for database, script in zip(pair, (drift.source_sql(), drift.target_sql())):
            fill_mariadb(database, rows)
            database.run(script)
        yield pair


def make_csv_pair(folder: Path, rows: int, drift: Drift) -> tuple[Path, Path]:
    """The target's rows are shuffled."""
    files = folder / "source.csv", folder / "target.csv"
    for database, file, order in zip(
        make_sqlite_pair(folder, rows, drift), files, ("id", "random()")
    ):
        with file.open("w") as output:
            query = f"select * from orders order by {order}"
            subprocess.run(
                ["sqlite3", "-csv", "-header", database.path, query], stdout=output, check=True
            )
        database.path.unlink()
    return files


def make_sqlite_pair(folder: Path, rows: int, drift: Drift) -> tuple[Sqlite, Sqlite]:
    source, target = Sqlite(folder / "source.db"), Sqlite(folder / "target.db")
    fill = f"{SQLITE_TABLE}; insert into orders {SQLITE_ROWS} from generate_series(1, {rows})"
    subprocess.run(["sqlite3", source.path, fill], check=True)
    shutil.copy(source.path, target.path)
    source.run(drift.source_sql())
    target.run(drift.target_sql())
    return source, target
