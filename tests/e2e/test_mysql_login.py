"""Which MySQL server is reached, and what is sent to it before TLS."""

import select
import socket
import threading
from contextlib import closing, suppress

import pytest
from e2e.test_suspend import job, resume, suspend
from harness.mysql import MysqlServer
from harness.programs import diff, reckon, wait_for

TABLE = "create table t(id int primary key)"
PASSWORD = "open sesame #1"


class Tap:
    """A port in front of a server, which records what clients send.

    It can take capabilities out of the server's greeting, as an older server would lack them.
    """

    TLS, PLUGINS = 1 << 11, 1 << 19

    def __init__(self, server, without=0):
        self.server, self.without, self.sent = server, without, b""
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        server = socket.create_connection(("127.0.0.1", self.server.port))
        with client, server, suppress(OSError):
            greeting = bytearray(server.recv(4096))
            flags = greeting.index(0, 5) + 14
            for place, mask in zip((0, 1, 5, 6), self.without.to_bytes(4, "little")):
                greeting[flags + place] &= ~mask
            client.sendall(greeting)
            while data := (start := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                self.sent += data if start is client else b""
                (server if start is client else client).sendall(data)


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    """Two, of which the first has vouched for the server, as `localhost`."""
    folders = [tmp_path_factory.mktemp("authority") / "nodes" for _ in range(2)]
    for folder in folders:
        assert reckon("init", folder, "--node=a=localhost:1", "--node=b=b:1").status == 0
    return [folder / "a" for folder in folders]


@pytest.fixture(scope="module")
def secure(authorities):
    files = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
    options = (f"--ssl-{option}={authorities[0] / file}" for option, file in files.items())
    with MysqlServer(*options, on_loopback=True) as server:
        yield server


@pytest.fixture
def mysql_login(secure, csv, tmp_path, monkeypatch):
    """Compares through a URL's address and parameters, as an account that has never logged in.

    On MySQL, caching_sha2_password then needs the password itself.
    """
    monkeypatch.setenv("HOME", str(tmp_path))
    database = secure.create()
    user = f"user_{database.name}"
    database.run(TABLE)
    for host in "%", "localhost":
        account = f"{user}@'{host}'"
        database.run(f"create user {account} identified by '{PASSWORD}'")
        database.run(f"grant select on {database.name}.* to {account}")

    def run(address, parameters="", options=""):
        text = f"[client]\npassword = '{PASSWORD}' # quoted\n{options}"
        (tmp_path / ".my.cnf").write_text(text)
        return diff(csv("id\n"), f"mysql://{user}@{address}/{database.name}?{parameters}")

    return run


@pytest.fixture
def tap(secure, stack):
    return lambda without=0: stack.enter_context(closing(Tap(secure, without)))


def test_a_port_on_localhost_is_tcp(mysql_login, secure, tap):
    elsewhere = "socket = /nowhere/socket\nport = 1\n"
    for host in "localhost", "":
        port = tap()
        assert mysql_login(f"{host}:{port.port}", options=elsewhere).status == 0 and port.sent
    assert mysql_login("localhost", options=f"socket={secure.socket}\nport=1").status == 0
    assert mysql_login("", f"socket={secure.socket}", "host=127.0.0.1\nport=1").status == 0


@pytest.mark.parametrize("mode", ["", "PREFERRED", "REQUIRED", "DISABLED"])
def test_tls_is_used_unless_it_is_disabled(mysql_login, tap, mode):
    port = tap()
    report = mysql_login(f"127.0.0.1:{port.port}", mode and f"ssl-mode={mode}")
    assert report.status == 0, report
    assert (b"user_" in port.sent) == (mode == "DISABLED")
    assert PASSWORD.encode() not in port.sent


def test_the_password_stays_hidden_where_preferred_tls_is_missing(mysql_login, tap, authorities):
    port = tap(Tap.TLS)
    own = f"ssl-cert={authorities[0]}/tls.crt\nssl-key={authorities[0]}/tls.key"
    report = mysql_login(f"127.0.0.1:{port.port}", options=own)
    assert report.status == 0, report
    assert b"user_" in port.sent and PASSWORD.encode() not in port.sent


@pytest.mark.parametrize("without", [Tap.TLS, Tap.TLS | Tap.PLUGINS])
def test_nothing_is_sent_where_required_tls_is_missing(mysql_login, tap, authorities, without):
    port = tap(without)
    ca = f"ssl-ca={authorities[0]}/ca.crt"
    for parameters, options in [
        ("ssl-mode=REQUIRED", "skip-ssl"),
        (f"ssl-mode=VERIFY_CA&{ca}", ""),
        (f"ssl-mode=VERIFY_IDENTITY&{ca}", ""),
        (ca, "ssl-mode=DISABLED"),
        ("", "loose_ssl_mode = required"),
        ("", "ssl-verify-server-cert"),
    ]:
        report = mysql_login(f"localhost:{port.port}", parameters, options)
        assert (report.status, port.sent) == (2, b""), report
        assert without != Tap.TLS or "offers no TLS" in report.stderr


def test_the_authority_and_the_name_are_checked(mysql_login, secure, authorities):
    ours, other = (f"ssl-ca={folder}/ca.crt" for folder in authorities)
    lax = f"ssl-verify-server-cert=0\nssl-mode=DISABLED\n{ours}"
    for host, parameters, options, status in [
        ("localhost", f"ssl-mode=VERIFY_IDENTITY&{ours}", other, 0),
        ("localhost", f"ssl-mode=VERIFY_IDENTITY&{other}", lax, 2),
        ("localhost", "ssl-mode=VERIFY_IDENTITY", "", 2),
        ("127.0.0.1", "ssl-mode=VERIFY_IDENTITY", lax, 2),
        ("127.0.0.1", f"ssl-mode=VERIFY_CA&{ours}", "", 0),
        ("127.0.0.1", f"ssl-mode=VERIFY_CA&{other}", lax, 2),
        ("127.0.0.1", "ssl-mode=VERIFY_CA", "", 2),
        ("127.0.0.1", "", other, 2),
        ("127.0.0.1", "ssl-mode=REQUIRED", other, 0),
    ]:
        report = mysql_login(f"{host}:{secure.port}", parameters, options)
        assert report.status == status, (host, parameters, options, report)
        assert status == 0 or "TLS" in report.stderr


def test_a_tls_connection_that_is_cut_does_not_fail_the_next(secure, job, csv):
    database = secure.create()
    database.run(
        """create table kept(id int primary key); insert into kept values (1);
        create table pause(seconds int); insert into pause values (600);
        create view t as select id + sleep(seconds) as id from kept, pause"""
    )
    database.run(
        "create user if not exists cut@'127.0.0.1'; grant select on *.* to cut@'127.0.0.1'"
    )
    url = f"mysql://cut@127.0.0.1:{secure.port}/{database.name}?ssl-mode=REQUIRED"
    client = job("diff", url, csv("id\n1\n"), "--table=t")
    asleep = "select count(*) from information_schema.processlist where state = 'User sleep'"
    wait_for(lambda: database.value(asleep))
    database.run("update pause set seconds = 0")
    # After a suspension, the same thread reads again over a new connection.
    suspend(client)
    assert resume(client).status == 0
