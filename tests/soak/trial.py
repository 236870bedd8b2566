"""One draw, from its topology to the oracle's last word."""

import tempfile
import traceback
from contextlib import ExitStack, closing
from typing import Any

from harness.chains import HEARTBEAT, Chain, beating
from harness.daemons import Daemon
from harness.programs import Report, reckon
from harness.replication import Writer
from soak.draw import Draw, Shape
from soak.following import following
from soak.oracle import Oracle
from soak.servers import Servers
from soak.stoppage import resume_applier, stop_applier
from soak.workload import STRAY, Workload, draw_drift, write

# Twenty writes a second keep some on their way through any delay, and cost little.
PAUSE_SECONDS = 0.05
WRITES_IN_A_BURST = 12
# Runs seldom last this long, so all of a draw's fit in the four minutes for which a Writer goes on.
TIMEOUT = "45s"
# A run without the privileges need not reach a verdict, and may wait out its time for none.
TIMEOUT_WITH_LITTLE_PRIVILEGE = "10s"


def run_trial(draw: Draw, servers: Servers) -> Oracle:
    """A failure of the servers or of the workload is a fault too, since a repair can cause one."""
    workload, oracle = Workload(draw), Oracle(draw_drift(draw))
    try:
        with servers.chain(draw, workload.schema()) as chain:
            _plant_drift(draw, chain, oracle)
            _run_under_load(draw, chain, workload, oracle)
            if errors := chain.errors():
                oracle.faults.append(f"replication stopped: {errors}")
            else:
                chain.catch_up()
                tables = [dict(each.query("select id, v from t")) for each in chain.databases]
                oracle.judge_rows(workload.committed, tables)
    except Exception:
        oracle.faults.append(traceback.format_exc())
    return oracle


def _plant_drift(draw: Draw, chain: Chain[Any], oracle: Oracle) -> None:
    unlogged = "" if draw.engine.is_postgres or draw.errant_writes else "set sql_log_bin = 0;"
    for key, value in oracle.drift.items():
        chain.databases[-1].run(unlogged + write(key, value, exists=key not in STRAY))
    if draw.errant_writes:
        for replica in chain.databases[1:]:
            replica.run("create table if not exists notes(id int primary key)")


def _run_under_load(draw: Draw, chain: Chain[Any], workload: Workload, oracle: Oracle) -> None:
    first, last = chain.databases[0], chain.databases[-1]
    primary, replica, timeout = str(first), str(last), TIMEOUT
    if draw.little_privilege:
        primary, replica = chain.limited_user(first), chain.limited_user(last)
        timeout = TIMEOUT_WITH_LITTLE_PRIVILEGE
    options = ["--table=t", f"--timeout={timeout}", *[HEARTBEAT] * draw.needs_heartbeat]

    def burst() -> None:
        if draw.bursts:
            with closing(first.connect()) as connection, connection.cursor() as cursor:
                for _ in range(WRITES_IN_A_BURST):
                    cursor.execute(workload.next_statement())

    def run(*arguments: str) -> Report:
        burst()
        return reckon(*arguments, "--format=jsonl", *options)

    def reconcile(daemon: Daemon) -> Report:
        burst()
        return daemon.reconcile(f"--timeout={timeout}")

    def apply(source: str, target: str) -> Report:
        with tempfile.TemporaryDirectory(prefix="reckon-soak-") as folder:
            return run("repair", source, target, "--apply", "--delete", f"--undo-log={folder}/undo")

    chain.delay(draw.delay_seconds)
    with ExitStack() as writers:
        daemon = writers.enter_context(following(draw, chain)) if draw.followed else None
        # PostgreSQL's replicas would otherwise wait for an idle primary to flush its log.
        if draw.needs_heartbeat or draw.engine.is_postgres:
            writers.enter_context(beating(first))
        if not draw.bursts:
            writers.enter_context(Writer(first, lambda _: workload.next_statement(), PAUSE_SECONDS))
            # By the time that the first writes arrive, the delay is full of later ones.
            chain.catch_up()
        oracle.judge_diff("diff", run("diff", primary, replica))
        if daemon:
            oracle.judge_diff("reconcile", reconcile(daemon))
        oracle.judge_diff("diff backwards", run("diff", replica, primary), reversed_sides=True)
        oracle.judge_forbidden_repair("repair backwards", apply(replica, primary))
        if draw.stoppage:
            blocking = stop_applier(draw, chain, workload)
            # Only the log of the server that it replicates can tell why.
            upstream = str(chain.databases[-2])
            oracle.judge_stopped("diff while stopped", run("diff", upstream, replica), blocking)
            if daemon and draw.shape is not Shape.CHAIN:
                oracle.judge_stopped("reconcile while stopped", reconcile(daemon), blocking)
            oracle.judge_unblocking(apply(upstream, replica))
            resume_applier(draw, chain, workload)
        if draw.standbys or draw.heartbeat_may_overtake:
            oracle.judge_forbidden_repair("unsafe repair", apply(primary, replica))
        else:
            oracle.judge_repair(apply(primary, replica))
        if daemon and oracle.claims_to_be_repaired:
            oracle.drift = {}
            oracle.judge_diff("reconcile after the repair", reconcile(daemon))
