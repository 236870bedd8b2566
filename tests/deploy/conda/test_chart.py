"""Installs the chart into a real API server, and runs the daemons and jobs that it describes."""

import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness.databases import PostgresServer
from harness.programs import Report, wait_for

from deploy.conda.cluster import Cluster, Namespace, Process
from deploy.support import DEPLOY, run

CHART = DEPLOY / "helm/reckon"
EXAMPLES = sorted(file.stem for file in CHART.glob("examples/*.yaml"))


def values(example):
    return [CHART, f"--values={CHART}/examples/{example}.yaml", "--set=image.repository=reckon"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def namespace(cluster):
    return Namespace(cluster)


def install(namespace, example, *options):
    release = ["--install", "--namespace", namespace.name, "reckon"]
    assert "Warning" not in run("helm", "upgrade", *release, *values(example), *options)


@pytest.fixture
def launch(namespace, stack):
    """Installs an example, starts a daemon on each URL, and gives them and the job."""

    def start(example, urls, *options):
        install(namespace, example, "--set=reconcile.args={--format=jsonl,--settle=10ms}", *options)
        # Short, since it will hold sockets.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = {}
        for pod in namespace.pods():
            namespace.create("pods", pod)
            name = pod["metadata"]["name"].removeprefix("reckon-")
            processes[name] = Process(namespace, pod, folder / name)
        daemons = [processes.pop(name) for name in urls]
        for daemon, url in zip(daemons, urls.values()):
            daemon.start(stack, daemons, url)
        (job,) = processes.values()
        return daemons, lambda status: Report(status, run(*job.command(daemons), status=status), "")

    return start


def orders(server, ids):
    database = server.create()
    database.run("create table orders(id int primary key)")
    database.run(f"insert into orders select unnest(array{list(ids)})")
    return database


@pytest.mark.parametrize("example", EXAMPLES)
def test_lint(example):
    run("helm", "lint", "--strict", *values(example))


def test_sidecars_compare_a_primary_with_its_standbys(launch, stack):
    primary = stack.enter_context(PostgresServer())
    primary.admin.run("create table t(id int primary key); insert into t values (1)")
    standbys = [stack.enter_context(PostgresServer(standby_of=primary)) for _ in range(2)]
    # As after a failover, the first Pod is not the primary.
    servers = {"db-0": standbys[0], "db-1": primary, "db-2": standbys[1]}
    daemons, reconcile = launch("sidecar", {name: each.admin for name, each in servers.items()})
    assert sorted(line["peer"] for line in reconcile(0).lines("summary")) == ["db-0", "db-2"]

    sidecar = daemons[0].container
    assert sidecar in daemons[0].pod["spec"]["initContainers"]
    assert sidecar["restartPolicy"] == "Always"
    assert [name for name in sidecar if name.endswith("Probe")] == ["livenessProbe"]


def test_deployments_find_drift_and_stay_healthy_without_their_database(launch, namespace, stack):
    server = stack.enter_context(PostgresServer())
    server.admin.run("create role guarded login password 'open' in role pg_read_all_data")
    urls = {}
    for name, ids in {"primary": [1, 2], "replica": [1]}.items():
        urls[name] = orders(server, ids).url("guarded")
        secret = {"metadata": {"name": f"{name}-login"}, "stringData": {"password": "open"}}
        namespace.create("secrets", secret)
    daemons, reconcile = launch("managed", urls)
    assert reconcile(1).rows == [("missing", "2")]
    server.stop()
    reconcile(2)
    for daemon in daemons:
        daemon.probe()


def test_an_upgrade_reloads_the_daemons_and_a_repair_has_its_own_login(launch, namespace, stack):
    server = stack.enter_context(PostgresServer())
    server.admin.run(
        """create role guarded login password 'open' in role pg_read_all_data;
        create role mender login superuser password 'mend'"""
    )
    rules = server.data / "pg_hba.conf"
    rules.write_text("local all mender scram-sha-256\n" + rules.read_text())
    server.admin.run("select pg_reload_conf()")
    target = orders(server, [1])
    urls = {"primary": orders(server, [1, 2]).url("guarded"), "replica": target.url("guarded")}
    for name, password in {"primary-login": "open", "replica-login": "open", "m": "mend"}.items():
        secret = {"metadata": {"name": name}, "stringData": {"password": password}}
        namespace.create("secrets", secret)
    repairs = "--set=deployments.replica.repair.url=postgresql://mender@host/shop"
    repairs += ",deployments.replica.repair.secret=m"
    daemons, _ = launch("managed", urls, repairs)
    repair = "repair", "--dataset=orders", "--apply", "--assume-drained"
    assert "share_values" in daemons[1].call(*repair).stderr

    pods = namespace.pods()
    changes = "datasets.orders.share_values=true,access.repair={me},config.jobs.keep_undo_logs=1h"
    install(namespace, "managed", repairs, f"--set={changes}")
    assert namespace.pods()[:2] == pods[:2]
    for daemon, url in zip(daemons, urls.values()):
        daemon.configure(daemons, url)
        wait_for(lambda: "event=reloaded" in (daemon.root / "log").read_text())
    assert "repair_url" in daemons[0].call(*repair, "--source=replica").stderr
    assert daemons[1].call(*repair).status == 0
    assert target.value("select count(*) from orders") == 2

    install(namespace, "managed", repairs, "--set=config.memory=1GB")
    assert namespace.pods()[0] != pods[0]


def test_three_shards_compare_with_two(launch, stack):
    server = stack.enter_context(PostgresServer())
    urls = {f"old-{shard}": orders(server, range(shard, 90, 3)) for shard in range(3)}
    urls |= {"new-0": orders(server, range(40)), "new-1": orders(server, range(41, 91))}
    _, reconcile = launch("shards", urls)
    assert reconcile(1).rows == [("missing", "40"), ("extra", "90")]


def test_an_upgrade_keeps_the_generated_secrets(namespace):
    def generated():
        found = namespace.get("secrets").items()
        return {name: secret["data"] for name, secret in found if secret["type"] == "Opaque"}

    install(namespace, "sidecar")
    before = generated()
    install(namespace, "sidecar", "--set=statefulSets.db.replicas=4")
    assert len(before) == 4 and generated() == before


def test_secrets_of_your_own_replace_the_generated_ones():
    names = {key: f"my-{key.lower()}" for key in ("nodeTls", "adminTls", "seed", "postgres")}
    shown = run("helm", "template", *values("sidecar"), f"--set-json=secrets={json.dumps(names)}")
    assert "kind: Secret" not in shown
    assert all(f"secretName: {name}" in shown for name in names.values())


@pytest.mark.parametrize(
    "example, setting, complaint",
    [
        ("sidecar", "image.repository=", "repository"),
        ("sidecar", "statefulsets.db.replicas=2", "statefulsets"),
        ("sidecar", "source=nobody", "source must be one of db-0, db-1, db-2"),
        ("sidecar", "secrets.nodeTls=mine", "name both"),
        ("sidecar", "deployments.db-1.url=sqlite:a", "used twice"),
        ("shards", "source=auto", "source must be one of new, old"),
        ("sidecar", "extraDnsNames={reckon-admin}", "the admin role"),
        ("sidecar", "access.repair={reckon-node}", "every node write"),
        ("sidecar", "statefulSets.db.shards=2", "oneOf"),
        ("shards", "statefulSets.new.repair.url=postgresql://", "cannot be repaired"),
        ("managed", "datasets.orders.repair_url=postgresql://", "repair_url"),
    ],
)
def test_bad_values_are_refused(example, setting, complaint):
    assert complaint in run("helm", "template", *values(example), f"--set={setting}", status=1)
