"""Stops the last replica of a chain on one row, and starts it again."""

from typing import Any

from harness.chains import Chain
from harness.programs import wait_for
from soak.draw import Draw, Stoppage
from soak.workload import BLOCKING, Workload


def stop_applier(draw: Draw, chain: Chain[Any], workload: Workload) -> tuple[str, str]:
    """Gives the row that blocks it, as a report should."""
    first, last = chain.databases[0], chain.databases[-1]
    unlogged = "" if draw.engine.is_postgres else "set sql_log_bin = 0;"
    if draw.stoppage is Stoppage.MISSING_ROW:
        first.run(workload.set(BLOCKING, 0))
        wait_for(lambda: bool(last.run(f"select 1 from t where id = {BLOCKING}")), pause=0.1)
        last.run(f"{unlogged} delete from t where id = {BLOCKING}")
    else:
        value = 1 if draw.stoppage is Stoppage.EQUAL_ROW else -1
        last.run(f"{unlogged} insert into t values ({BLOCKING}, {value})")
    first.run(workload.set(BLOCKING, 1))
    wait_for(chain.errors, pause=0.1)
    return "missing" if draw.stoppage is Stoppage.MISSING_ROW else "extra", str(BLOCKING)


def resume_applier(draw: Draw, chain: Chain[Any], workload: Workload) -> None:
    """Fails unless it has been unblocked."""
    first, last = chain.databases[0], chain.databases[-1]
    if not draw.engine.is_postgres:
        last.run("start replica")
    first.run(workload.set(BLOCKING, 2))
    wait_for(lambda: bool(last.run(f"select 1 from t where id = {BLOCKING} and v = 2")), pause=0.1)
    if draw.engine.is_postgres:
        last.run(
            """select pg_stat_reset_subscription_stats(s.oid) from pg_subscription s
            join pg_database d on d.oid = subdbid where datname = current_database()"""
        )
