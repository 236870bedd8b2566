"""The tarball, unpacked in a root that has no library, no shell and no /proc."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.databases import PostgresServer, Sqlite
from harness.duckdb import LIBRARY_PREFIX, duckdb
from harness.mysql import MARIADB, MysqlServer
from harness.programs import BIN, Report, free_port, reckon, wait_for

from deploy.support import DEPLOY, run, serving

USER = 4321
TABLE = "create table t(id int primary key, note text);"


class Root:
    """A folder in which programs run as if it were the whole system, and not as its superuser."""

    def __init__(self, folder, unpacked):
        self.folder = folder
        # Both characters mean something in a search path.
        home = Path("/my tools:2") / unpacked.name
        shutil.copytree(unpacked, self.path(home), copy_function=os.link)
        for program in "reckon", "reckond":
            self.path(f"/bin/{program}").symlink_to(home / "bin" / program)
        for writable in folder, self.path("/var/tmp"):
            writable.mkdir(exist_ok=True)
            writable.chmod(0o777)

    def path(self, inside):
        """Where a file of the root is seen from outside. Its folder is created."""
        path = self.folder / Path(inside).relative_to("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def command(self, program, *arguments):
        if os.geteuid() == 0:
            enter = ["chroot", f"--userspec={USER}:{USER}", self.folder]
        else:
            enter = ["unshare", f"--map-user={USER}", f"--root={self.folder}"]
        return ["env", "-i", "PATH=/bin:/usr/bin:/usr/sbin", *enter, program, *arguments]

    def reckon(self, *arguments):
        command = self.command("reckon", *arguments, "--format=jsonl")
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return Report(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="module")
def unpacked(request, tmp_path_factory):
    """A test's parameter is the environment with DuckDB's library, if it is to be bundled."""
    folder = tmp_path_factory.mktemp("tarball")
    run(DEPLOY / "tarball/build.sh", BIN.parent, folder, getattr(request, "param", ""))
    (tarball,) = folder.iterdir()
    version = reckon("--version").stdout.strip()
    name = f"reckon-{version}-linux-{os.uname().machine}"
    assert tarball.name == f"{name}.tar.gz"
    run("tar", "--extract", "--same-permissions", "--file", tarball, "--directory", folder)
    assert sorted(folder.iterdir()) == [folder / name, tarball]
    return folder / name


@pytest.fixture
def root(unpacked, stack):
    # The path of a unix socket must be short.
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="reckon-root-"))
    stack.callback(os.umask, os.umask(0o022))
    return Root(Path(folder), unpacked)


def test_two_daemons_compare_postgres_under_the_hosts_names(root, stack):
    server = stack.enter_context(PostgresServer())
    os.link(server.home / ".s.PGSQL.5432", root.path("/var/run/postgresql/.s.PGSQL.5432"))
    root.path("/etc/passwd").write_text(f"auditor:x:{USER}:{USER}::/:/none\n")
    root.path("/etc/hosts").write_text("127.0.0.1 a.test b.test\n")
    server.admin.run("create role auditor login in role pg_read_all_data")
    options = []
    for node, rows in ("a", "(1, 'x'), (2, 'y')"), ("b", "(1, 'x')"):
        database = server.create()
        database.run(f"{TABLE} insert into t values {rows}")
        # With no user in the URL, libpq looks up the name of the one who runs it.
        options += [f"--url={node}=postgresql:///{database.name}"]
        options += [f"--node={node}={node}.test:{free_port()}"]
    run(*root.command("reckon", "init", "/nodes", "--dataset=main", *options))

    for node in "ab":
        log = root.path(f"/{node}.log")
        command = root.command("reckond", "--config", f"/nodes/{node}/reckon.toml")
        daemon = stack.enter_context(serving(log, *command))
        wait_for(lambda: "started" in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()
        assert Path(f"/proc/{daemon.pid}/comm").read_text() == "reckond\n"
    report = root.reckon(
        "--endpoint=unix:/nodes/a/reckon.sock", "reconcile", "main", "--settle=1ms"
    )
    assert (report.status, report.rows) == (1, [("missing", "2")]), report


def test_mysql_logs_in_by_a_plugin_and_trusts_the_hosts_authorities(root, stack, tmp_path):
    assert reckon("init", tmp_path, "--node=db=db.test:1", "--node=other").status == 0
    options = [f"--ssl-cert={tmp_path}/db/tls.crt", f"--ssl-key={tmp_path}/db/tls.key"]
    options += ["--plugin-load-add=auth_ed25519"]
    server = stack.enter_context(MysqlServer(*options, on_loopback=True, program=MARIADB))
    database = server.create()
    database.run(TABLE)
    # The second has no password, by which a newer MariaDB could prove itself with no authority.
    for user, login in ("signer", "identified via ed25519 using password('pw')"), ("guest", ""):
        account = f"{user}@'127.0.0.1'"
        database.run(f"create user {account} {login}; grant select on *.* to {account}")
    root.path("/etc/hosts").write_text("127.0.0.1 db.test\n")
    root.path("/t.csv").write_text("id,note\n")

    def compare(login, mode):
        url = f"mysql://{login}@db.test:{server.port}/{database.name}?ssl-mode={mode}"
        return root.reckon("diff", "/t.csv", url)

    assert compare("signer:pw", "DISABLED").status == 0
    assert "certificate" in compare("guest", "VERIFY_IDENTITY").stderr
    for layout in (
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/cert.pem",
    ):
        root.path(layout).write_text((tmp_path / "ca/ca.crt").read_text())
        assert compare("guest", "VERIFY_IDENTITY").status == 0, layout
        root.path(layout).unlink()


@pytest.mark.parametrize("encoding", ["UTF-16", "EUC-JP", "KOI8-R"])
def test_it_reads_encodings(root, unpacked, encoding):
    # A folder with a colon in its name can load its modules only where there is /proc.
    shutil.copytree(unpacked, root.path("/my tools"), copy_function=os.link)
    root.path("/bin/reckon").unlink()
    root.path("/bin/reckon").symlink_to("../my tools/bin/reckon")
    text = "id,note\n1,Жук\n"
    root.path("/a.csv").write_bytes(text.encode(encoding))
    root.path("/b.csv").write_bytes(text.encode())
    report = root.reckon("diff", "/a.csv", "/b.csv", "--key=id", f"--source-encoding={encoding}")
    assert report.status == 0, report


def test_time_zones_are_the_hosts(root):
    root.path("/a.csv").write_text("id,at\n1,2030-01-01 09:00:00\n")
    root.path("/b.csv").write_text("id,at\n1,2030-01-01T00:00:00Z\n")
    command = ["diff", "/a.csv", "/b.csv", "--key=id", "--type=at=timestamp", "--zone=Only/Here"]
    assert "Only/Here" in root.reckon(*command).stderr
    shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", root.path("/usr/share/zoneinfo/Only/Here"))
    assert root.reckon(*command).status == 0


def test_a_wait_command_gets_the_users_own_environment(unpacked, tmp_path):
    source, target = Sqlite(tmp_path / "a.db"), Sqlite(tmp_path / "b.db")
    source.run(f"{TABLE} insert into t values (1, 'x')")
    target.run(TABLE)
    (tmp_path / "libstdc++.so.6").write_text("The bundled library comes before this one.")
    given = {"PATH": "/usr/bin", "LD_LIBRARY_PATH": str(tmp_path), "SSL_CERT_DIR": "/mine"}
    command = ["diff", source, target, f"--wait-cmd=env > {tmp_path}/seen"]
    run(unpacked / "bin/reckon", *command, env=given, status=1)
    seen = dict(line.split("=", 1) for line in (tmp_path / "seen").read_text().splitlines())
    for name in "RECKON_TABLE", "RECKON_TARGET", "PWD", "SHLVL", "_":
        seen.pop(name, None)
    assert seen == given


def test_a_program_that_is_copied_out_of_its_folder_says_so(unpacked, tmp_path):
    copy = shutil.copy(unpacked / "bin/reckon", tmp_path)
    assert "symbolic link" in run(copy, "--version", status=2)


def test_every_library_has_its_licence(unpacked):
    licences = unpacked / "share/licenses"
    # Some will do, since each search is slow.
    names = (path.name for path in (unpacked / "lib/reckon").glob("libs*.so*"))
    libraries = (f"*/lib/*-linux-gnu/{name}" for name in names)
    owners = set(re.findall(r"^([^:\s]+):", run("dpkg-query", "--search", *libraries), re.M))
    assert "libstdc++6" in owners
    # RocksDB is linked statically, and CLI11 has only headers.
    for package in owners | {"libc6", "libmariadb3", "librocksdb-dev", "libcli11-dev"}:
        assert "opyright" in (licences / package / "copyright").read_text()
    assert (licences / "common-licenses/LGPL-2.1").exists()


@pytest.mark.duckdb
@pytest.mark.parametrize("unpacked", [LIBRARY_PREFIX], indirect=True, ids=["with DuckDB"])
def test_it_reads_parquet_and_has_the_licences_for_that(unpacked, root):
    for name, note in ("a", "x"), ("b", "y"):
        duckdb(f"copy (select 1 id, '{note}' note) to '{root.path(f'/{name}.parquet')}'")
    report = root.reckon("diff", "/a.parquet", "/b.parquet", "--key=id")
    assert (report.status, report.rows) == (1, [("changed", "1")]), report
    for package in "libduckdb", "icu":
        assert list(unpacked.glob(f"share/licenses/{package}-[0-9]*/LICENSE"))
