"""`reckon init` on a fleet that exists, and for a pushed dataset."""

import shutil
import subprocess
import time

import pytest
from e2e.test_jobs import TABLE
from harness.programs import free_port, reckon, wait_for

DAY = 86400
EXPIRY = "reckon_certificate_expiry_timestamp_seconds"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def shorten(folder, certificate):
    """Has the fleet's authority sign it again, for one day."""
    if certificate == "ca/ca.crt":
        command = ["x509", "-key", "ca/ca.key"]
    else:
        key = certificate.replace(".crt", ".key")
        request = ["x509", "-x509toreq", "-in", certificate, "-key", key, "-copy_extensions=copy"]
        subprocess.run(["openssl", *request, "-out", certificate], cwd=folder, check=True)
        command = ["x509", "-req", "-copy_extensions=copy", "-CA=ca/ca.crt", "-CAkey=ca/ca.key"]
    command = ["openssl", *command, "-in", certificate, "-days", "1"]
    (folder / certificate).write_bytes(subprocess.check_output(command, cwd=folder))


@pytest.mark.parametrize("tls", [True, False])
def test_a_node_joins_a_running_fleet(daemons, join, sqlite, tls):
    settings = 'tables = ["*"] # all\nhash = "xxh3"\ninterval = "1h"\nper_table.t.min_rows = 1'
    nodes = daemons(sqlite(TABLE), sqlite(TABLE), settings, tls=tls)
    folder, before = nodes[0].folder.parent, nodes[0].config.read_text()
    address = f"127.0.0.1:{free_port()}" if tls else "unix:../third/reckon.sock"
    added = f"third={address}" if tls else "third"
    url = sqlite(TABLE + "delete from t where id = 7")
    report = reckon("init", folder, "--add-node", added, f"--url=third={url}")
    assert report.status == 0 and "SIGHUP" in report.stdout, report
    after = nodes[0].config.read_text()
    assert after.replace(f'"third" = "{address}"\n', "").replace('"third", ', "") == before

    third = join(folder / "third").start()
    assert "interval" not in third.config.read_text()
    for node in nodes:
        node.reload()
    assert nodes[0].reconcile().rows == [("missing", "7")]
    assert third.reconcile().rows == [("extra", "7")] * 2


def test_a_second_node_finds_the_first_and_an_odd_config_is_left_alone(fleet):
    (node,) = fleet("alone", tls=True)
    odd = node.preamble.replace('peer = ["alone"]', 'peer = "alone"')
    node.config.write_text(odd)
    report = reckon("init", node.folder.parent, "--add-node=second=b.example:7070")
    assert "once you have added" in report.stdout and node.config.read_text() == odd
    written = (node.folder.parent / "second/reckon.toml").read_text()
    assert f'"alone" = "127.0.0.1:{node.port}"' in written


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--add-node=a=c:1"], "has a node a already"),
        (["--add-node=c=b:1"], "is the address of b"),
        (["--add-node=admin=c:1"], "taken"),
        (["--add-node=c=c:1", "--add-client=c"], "taken"),
        (["--add-node=c=c:1", "--add-client=b"], "nothing was written"),
        (["--add-node=c=0.0.0.0:1"], "by which peers reach it"),
        (["--add-node=c", "--url=c=push:", "--key=id", "--column=id=nuber"], "columns.id"),
        (["--renew", "--node=c"], "excludes"),
        ([], "give --node"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, options, complaint):
    assert reckon("init", tmp_path, "--node=a=a:1", "--node=b=b:1").status == 0
    before = contents(tmp_path)
    report = reckon("init", tmp_path, *options)
    assert report.status == 2 and complaint in report.stderr, report
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "options",
    [
        ["--add-client=bastion"],
        ["--add-node=c=operator:1"],
        ["--add-node=c=new:1", "--add-client=new"],
    ],
)
def test_no_node_gets_a_clients_roles_through_the_name_of_its_host(tmp_path, options):
    assert reckon("init", tmp_path, "--node=a=bastion:1", "--node=b=b:1").status == 0
    assert reckon("init", tmp_path, "--add-client=operator").status == 0
    before = contents(tmp_path)
    report = reckon("init", tmp_path, *options)
    assert report.status == 2 and "roles of the client" in report.stderr, report
    assert contents(tmp_path) == before


def test_only_the_fleets_own_authority_will_do(tmp_path):
    for name in "ours", "theirs":
        reckon("init", tmp_path / name, "--node=a")
    shutil.copy(tmp_path / "theirs/a/tls.crt", tmp_path / "ours/a")
    shutil.copy(tmp_path / "ours/ca/ca.key", tmp_path / "theirs/ca")
    before = contents(tmp_path)
    assert "a/tls.crt: it was not signed" in reckon("init", tmp_path / "ours", "--renew").stderr
    assert "ca.crt: it was not signed" in reckon("init", tmp_path / "theirs", "--add-node=b").stderr
    assert "with its ca/" in reckon("init", tmp_path, "--renew").stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "certificate, file", [("node", "primary/tls.crt"), ("authority", "ca/ca.crt")]
)
def test_certificates_are_renewed_one_machine_at_a_time(fleet, sqlite, tmp_path, certificate, file):
    nodes = fleet("primary", "replica", tls=True)
    primary, folder = nodes[0], nodes[0].folder.parent
    shorten(folder, file)
    for holder in "primary", "replica", "admin":
        shutil.copy(folder / "ca/ca.crt", folder / holder)
    kept = shutil.copytree(folder, tmp_path / "kept")
    for node in nodes:
        node.configure(sqlite(TABLE)).start()
    assert primary.series(EXPIRY, "certificate")[certificate] < time.time() + 2 * DAY
    assert f"The {certificate}'s certificate is valid only until" in primary.call("status").stdout

    before = contents(kept)
    assert reckon("init", kept, "--renew").status == 0
    changed = {file.name for file, content in contents(kept).items() if content != before[file]}
    assert changed == ({"tls.crt"} if certificate == "node" else {"tls.crt", "ca.crt"})
    for node in nodes:
        for name in changed:
            shutil.copy(kept / node.folder.name / name, node.folder)
        wait_for(lambda: is_presented(node, folder / "admin"))
        for admin in folder / "admin", kept / "admin":
            call = "--endpoint", f"127.0.0.1:{primary.port}", "--tls-dir", admin
            assert reckon(*call, "reconcile", "main").status == 0
    assert min(primary.series(EXPIRY, "certificate").values()) > time.time() + 1800 * DAY
    assert "certificate" not in primary.call("status").stdout


def is_presented(node, client):
    """Whether the daemon has taken up the certificate that is in its folder."""
    command = ["openssl", "s_client", "-alpn", "h2", "-connect", f"127.0.0.1:{node.port}"]
    identity = ["-cert", client / "tls.crt", "-key", client / "tls.key"]
    shown = subprocess.run([*command, *identity], input=b"", capture_output=True).stdout
    return (node.folder / "tls.crt").read_bytes() in shown


def test_a_pushed_dataset_compares_with_a_table(join, sqlite, tmp_path):
    options = ["--node=db", "--node=feed", f"--url=db={sqlite(TABLE)}", "--url=feed=push:"]
    described = ["--key=id", "--column=id=number"]
    assert "--table" in reckon("init", tmp_path, *options, *described).stderr
    assert "Fill in" in reckon("init", tmp_path / "blank", *options, "--table=t").stdout
    assert reckon("init", tmp_path, *options, *described, "--table=t").status == 0
    assert reckon("init", tmp_path, "--add-node=copy", "--url=copy=push:").status == 0
    db, *feeds = (join(tmp_path / name).start() for name in ("db", "feed", "copy"))
    for feed, last in zip(feeds, (49, 50)):
        feed.push(*({"upsert": {"id": id}} for id in range(1, last + 1)), {"watermark": 1})
    report = db.reconcile("--settle=10ms")
    assert report.rows == [("missing", "50")], report
