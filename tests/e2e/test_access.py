"""Who may call what; certificates and secrets."""

import shutil
import subprocess

import grpc
from e2e.live import SCHEMA
from harness.programs import ROOT, reckon, wait_for

ROLES = {
    "PeerService/Exchange": {"peer"},
    "PeerService/ListTables": {"peer"},
    "PeerService/ReadCatalog": {"peer"},
    "AdminService/Identify": {"peer"},
    "AdminService/DeliverResults": {"peer"},
    "RepairService/Repair": {"repairer"},
    "RepairService/Undo": {"repairer"},
    "IngestService/Ingest": {"ingest", "admin"},
    **{
        f"AdminService/{name}": {"reader", "admin", "repairer"}
        for name in ("GetStatus", "GetJob", "WatchJob", "ListJobs", "ReadJob")
    },
    **{
        f"AdminService/{name}": {"admin"}
        for name in ("Reconcile", "StartJob", "CancelJob", "Refresh")
    },
}


def test_each_rpc_admits_only_its_roles(fleet):
    node, *_ = fleet("server", "peer", "reader", "ingest", "repairer", "nobody", tls=True)
    declared = {
        line.split()[1].split("(")[0]
        for line in subprocess.getoutput(f"grep -rh '^  rpc ' {ROOT}/proto").splitlines()
    }
    assert declared == {method.split("/")[1] for method in ROLES}
    before, after = node.preamble.split("[access]")
    node.config.write_text(
        f'{before}[access]\npeer = "peer"\nreader = "read*"\ningest = "ingest"\nrepair = "repairer"\n{after.split("]", 1)[1]}'
    )
    node.start()
    for holder in "peer", "reader", "ingest", "admin", "repairer", "nobody":
        files = [
            (node.folder.parent / holder / name).read_bytes()
            for name in ("ca.crt", "tls.key", "tls.crt")
        ]
        credentials = grpc.ssl_channel_credentials(*files)
        with grpc.secure_channel(
            f"127.0.0.1:{node.port}", credentials, [("grpc.enable_http_proxy", 0)]
        ) as channel:
            for method, roles in ROLES.items():
                code = channel.stream_stream(f"/reckon.v1.{method}")(iter([b""]))
                try:
                    list(code)
                except grpc.RpcError:
                    pass
                assert (code.code() != grpc.StatusCode.PERMISSION_DENIED) == (holder in roles), (
                    holder,
                    method,
                )


def test_dns_names_give_roles_and_a_wildcard_stops_at_a_dot(fleet):
    hosts = {"near": "db-1.internal", "deep": "db-x.other.internal", "far": "db-1.internal.example"}
    node, *holders = fleet(
        "server", *(f"{name}={host}:7070" for name, host in hosts.items()), tls=True
    )
    node.config.write_text(node.preamble.replace("[access]", '[access]\nreader = "db-*.internal"'))
    call = "--endpoint", f"127.0.0.1:{node.start().port}", "status", "--tls-dir"
    near, *others = (reckon(*call, holder.folder) for holder in holders)
    assert near.status == 0
    assert ["not listed under `reader`" in report.stderr for report in others] == [True, True]


def test_init_gives_no_node_the_name_of_the_admin(tmp_path):
    for node in "admin", "x=admin:7070":
        report = reckon("init", tmp_path, "--node", node)
        assert report.status == 2 and "admin" in report.stderr
    assert not any(tmp_path.iterdir())


def test_certificates_reload_without_a_restart(daemons, sqlite, tmp_path):
    nodes = daemons(sqlite("create table t(x)"), sqlite("create table t(x)"), tls=True)
    old_admin = nodes[0].folder.parent / "admin"
    assert nodes[0].reconcile().status == 0
    reckon(
        "init",
        tmp_path / "new",
        *(f"--node={node.folder.name}=127.0.0.1:{node.port}" for node in nodes),
    )
    for node in nodes:
        for name in "ca.crt", "tls.crt", "tls.key":
            shutil.copy(tmp_path / "new" / node.folder.name / name, node.folder)
    for node in nodes:
        call = "--endpoint", f"127.0.0.1:{node.port}", "status", "--tls-dir"
        wait_for(lambda: reckon(*call, tmp_path / "new/admin").status == 0)
        assert reckon(*call, old_admin).status == 2
    assert nodes[0].reconcile().status == 0


def test_secrets_come_from_files_and_one_config_serves_every_node(fleet, own_server):
    database = own_server().admin
    database.run(
        f"{SCHEMA}; create role guarded login password 'first &%'; grant select on t to guarded"
    )
    (node,) = fleet("alone")
    seed = node.preamble.split('seed = "')[1][:32]
    node.preamble = node.preamble.replace(f'seed = "{seed}"', 'seed_file = "seed"').replace(
        "[peers]", '[peers]\nalone = "unix:x"'
    )
    (node.folder / "seed").write_text(seed + "\n")
    (node.folder / "password").write_text("wrong\n")
    node.configure(database.url("guarded"), 'table = "t"\npassword_file = "password"').start()
    assert "authentication failed" in node.call("refresh", "main").stderr
    (node.folder / "password").write_bytes(b"first &%\r\n")
    assert node.call("refresh", "main").status == 0
    assert all(
        line.startswith("time=") and "first &" not in line
        for line in node.log.read_text().splitlines()
    )
