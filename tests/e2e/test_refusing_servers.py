"""What a PostgreSQL server withholds or cuts short is done without, if no verdict needs it."""

import socket
import threading
from contextlib import closing, suppress

import pytest
from e2e.repairs import apply
from harness.programs import diff

TABLE = "create table t(id int primary key, v int); insert into t values "


def test_a_table_with_a_foreign_part_is_read_without_row_versions(postgres):
    schema = """create extension file_fdw; create server files foreign data wrapper file_fdw;
        create table t(id int, v int);
        create foreign table archive() inherits (t) server files options (program 'echo 9,9', format 'csv')"""
    source, target = postgres(f"{schema}; insert into t values (1, 1)"), postgres(schema)
    assert diff(source, target, "--key=id").rows == [("missing", "1")]


def test_unlogged_tables_are_left_out_against_a_standby(physical):
    primary, standby = physical(
        f"{TABLE} (1, 1); create unlogged table scratch(id int primary key)"
    )
    for report in diff(primary, standby), diff(standby, primary):
        assert report.status == 0 and "unlogged tables scratch" in str(report.lines("run"))
    assert "unlogged" in diff(primary, standby, "--table=scratch").refused("bad_input")
    assert len(diff(primary, primary).lines("summary")) == 2


@pytest.mark.pg18
def test_a_column_whose_not_null_is_not_valid_is_no_key(postgres):
    schema = "create table t(id int unique); insert into t select generate_series(1, 1200)"
    promise = "alter table t add not null id not valid"
    source = postgres(f"{schema}; insert into t values (null); {promise}")
    target = postgres(f"{schema}; {promise}")
    assert diff(source, target, "--short-snapshots").rows == [("missing", None)]


@pytest.mark.parametrize(
    "setting", ["idle_session_timeout", pytest.param("transaction_timeout", marks=pytest.mark.pg18)]
)
def test_a_timeout_of_the_role_ends_no_session(postgres, setting):
    source, target = postgres(f"{TABLE} (1, 1)"), postgres(f"{TABLE} (1, 2)")
    for database in source, target:
        database.run(
            f"""create function slowly() returns bool language sql stable as 'select pg_sleep(0.7) is not null';
            alter role postgres in database {database.name} set {setting} = '600ms'"""
        )
    assert apply(source, target, "--target-filter=(select slowly())").status == 0
    assert target.query("select v from t") == [(1,)]


def relay(source, target, old=b"", new=b""):
    with suppress(OSError), closing(source), closing(target):
        while data := source.recv(65536):
            target.sendall(data.replace(old, new))
        target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relayed(stack, tmp_path_factory):
    """Gives the URL of a relay to a database. It can refuse the first logins with an error's
    fields, and replace text in what the client sends."""

    def make(database, replaced=(), refusals=()):
        folder = tmp_path_factory.mktemp("relay")
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(f"{folder}/.s.PGSQL.5432")
        listener.listen()
        stack.callback(listener.shutdown, socket.SHUT_RDWR)

        def serve():
            with suppress(OSError):
                for fields in refusals:
                    with listener.accept()[0] as client:
                        client.recv(65536)
                        client.sendall(b"E" + (len(fields) + 4).to_bytes(4, "big") + fields)
                while True:
                    client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
                    server.connect(f"{database.server.home}/.s.PGSQL.5432")
                    for ends in (client, server, *replaced), (server, client):
                        threading.Thread(target=relay, args=ends, daemon=True).start()

        threading.Thread(target=serve, daemon=True).start()
        return f"postgresql://postgres@/{database.name}?host={folder}"

    return make


def test_a_login_that_a_standby_cancels_is_tried_again(postgres, relayed):
    source, target = postgres(f"{TABLE} (1, 1)"), postgres(f"{TABLE} (1, 2)")
    conflict = b"SFATAL\0C40001\0Mcanceling statement due to conflict with recovery\0\0"
    assert diff(source, relayed(target, refusals=[conflict] * 3)).rows == [("changed", "1")]
    report = diff(source, relayed(target, refusals=[conflict] * 100))
    assert report.status == 2 and "conflict with recovery" in report.stderr


@pytest.mark.parametrize(
    "setting, needed",
    [(b"client_connection_check_interval", False), (b"xmloption", False), (b"row_security", True)],
)
def test_a_setting_that_the_server_refuses(postgres, relayed, setting, needed):
    source, target = postgres(f"{TABLE} (1, 1)"), postgres(f"{TABLE} (1, 2)")
    misspelled = (b"LOCAL " + setting, b"LOCAL " + setting[::-1])
    report = apply(source, relayed(target, replaced=misspelled))
    assert (report.status, target.value("select v from t")) == (
        (2, 2) if needed else (0, 1)
    ), report
