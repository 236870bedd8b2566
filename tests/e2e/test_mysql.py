"""MySQL and MariaDB as a side."""

import signal
from contextlib import closing

import pytest
from harness.mysql import MysqlServer
from harness.programs import diff, finish, reckon, start, wait_for
from harness.replication import Writer

TABLE = "create table t(id int primary key, v varchar(40)); insert into t values (1,'a'),(2,'b')"
MANY = """create table t(id int primary key, v varchar(40));
    insert into t with recursive n(i) as (select 0 union all select i + 1 from n where i < 299)
    select a.i * 300 + b.i, 'steady' from n a, n b"""

# A column and a literal for MySQL, and the same value in PostgreSQL.
SAME = [
    ("tinyint", "-128", "-128"),
    ("mediumint unsigned zerofill", "16777215", "16777215"),
    ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
    ("bigint", "-9223372036854775808", "-9223372036854775808"),
    ("boolean", "true", "true"),
    ("bit(12)", "b'100000000001'", "2049"),
    ("year", "2031", "2031"),
    ("decimal(65,30)", "'-1.000000000000000000000000000001'", "-1.000000000000000000000000000001"),
    ("float", "16777218", "16777218::float4"),
    ("float", "0.1", "0.1"),
    ("double", "0.30000000000000004", "0.30000000000000004::float8"),
    ("date", "'2031-05-06'", "date '2031-05-06'"),
    ("datetime(6)", "'1000-01-01 00:00:00.000001'", "timestamp '1000-01-01 00:00:00.000001'"),
    ("timestamp(3) null", "'2031-05-06 09:00:00.5'", "timestamptz '2031-05-06 09:00:00.5+09'"),
    ("time(6)", "'23:59:59.999999'", "time '23:59:59.999999'"),
    ("time", "'-838:00:01'", "text '-838:00:01'"),
    ("date", "'0000-00-00'", "text '0000-00-00'"),
    ("char(9)", "'ab'", "text 'ab'"),
    ("varchar(9)", "'ab '", "text 'ab '"),
    *((f"text character set {each}", "'grün'", "text 'grün'") for each in ("latin1", "utf16")),
    ("text character set sjis", "'日本'", "text '日本'"),
    ("longtext", "repeat('😀', 70000)", "repeat('😀', 70000)"),
    ("enum('s','l')", "'l'", "text 'l'"),
    ("set('a','b','c')", "'c,a'", "text 'a,c'"),
    ("binary(3)", "x'00ff'", r"bytea '\x00ff00'"),
    ("mediumblob", "repeat(x'ff', 999)", "decode(repeat('ff', 999), 'hex')"),
    ("json", """'{"b": 1.0, "a": [ ]}'""", """jsonb '{"a":[],"b":1}'"""),
    ("point", "point(0, 0)", rf"bytea '\x000000000101000000{'00' * 16}'"),
    ("int", "null", "null::int"),
]


def test_every_type_compares_by_value(mysql, postgres):
    columns = ", ".join(f"c{i} {column}" for i, (column, _, _) in enumerate(SAME))
    source = mysql(
        f"""set sql_mode = '', time_zone = '+09:00'; create table t(id int primary key, {columns});
        insert into t values (1, {', '.join(literal for _, literal, _ in SAME)})"""
    )
    values = ", ".join(f"{literal} as c{i}" for i, (_, _, literal) in enumerate(SAME))
    report = reckon("diff", source, postgres(f"create table t as select 1 as id, {values}"))
    assert report.status == 0, report


@pytest.mark.parametrize(
    "column, left, right",
    [
        ("float", "16777216", "16777218"),
        ("varchar(9)", "'a'", "'A'"),
        ("varchar(9)", "'a'", "'a '"),
        ("varchar(9)", "'e'", "'é'"),
        ("date", "'0000-00-00'", "null"),
        ("date", "'2031-00-01'", "'2031-00-02'"),
        ("time", "'-01:00'", "'01:00'"),
        ("longtext", "repeat('x', 99999)", "concat(repeat('x', 99998), 'y')"),
        ("int invisible", "1", "2"),
    ],
)
def test_what_the_server_calls_equal_still_differs(mysql, column, left, right):
    create = f"set sql_mode = ''; create table t(id int primary key, v {column})"
    copies = (mysql(f"{create}; insert into t(id, v) values (1, {v})") for v in (left, right))
    assert diff(*copies).rows == [("changed", "1")]


def test_keys_that_a_collation_confuses_are_two_rows(mysql):
    create = "create table t(k varchar(9) primary key); insert into t values "
    report = diff(mysql(create + "('a'), ('it''s\\\\')"), mysql(create + "('A')"))
    assert report.rows == [("extra", "A"), ("missing", "a"), ("missing", "it's\\")]


def test_a_servers_row_limit_does_not_shorten_the_scan(stack):
    server = stack.enter_context(MysqlServer())
    source, target = server.create(), server.create()
    source.run(TABLE)
    target.run(f"{TABLE}; update t set v = 'x' where id = 2; set global sql_select_limit = 1")
    assert diff(source, target).rows == [("changed", "2")]


def test_columns_that_the_user_cannot_read_are_not_passed_over(mysql):
    copy = mysql(TABLE)
    user = f"part{copy.name}@localhost"
    copy.run(f"create user {user}; grant select(id) on t to {user}")
    assert diff(copy.url(f"part{copy.name}"), copy).status == 2


def test_passwords_come_from_the_url_or_an_option_file_and_are_never_shown(mysql, tmp_path):
    copy = mysql(TABLE)
    name = f"u{copy.name}"
    copy.run(f"create user {name}@localhost identified by 'p@ss/w'")
    copy.run(f"grant select on * to {name}@localhost")
    assert diff(copy.url(f"{name}:p%40ss%2Fw"), copy).status == 0
    options = tmp_path / "my.cnf"
    options.write_text(f"[client]\nuser={name}\npassword='p@ss/w'\nsocket={copy.server.socket}\n")
    assert diff(f"mysql:///{copy.name}?defaults-file={options}", copy).status == 0
    for login, reason in (f"{name}:hunter2", "access_denied"), (f"{name}:hun@ter2", "bad_input"):
        report = diff(copy.url(login), copy)
        assert report.refused(reason) and "ter2" not in report.stdout + report.stderr


def test_tls_is_verified_or_refused(stack, tmp_path):
    for name in "ours", "other":
        assert reckon("init", tmp_path / name, "--node=a=localhost:1", "--node=b=b:1").status == 0
    files = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
    options = (f"--ssl-{option}={tmp_path}/ours/a/{file}" for option, file in files.items())
    server = stack.enter_context(MysqlServer(*options, on_loopback=True))
    copy = server.create()
    copy.run(f"{TABLE}; create user tls@'%' require ssl; grant select on * to tls@'%'")
    url = f"mysql://tls@127.0.0.1:{server.port}/{copy.name}?ssl-mode="
    assert diff(url + "REQUIRED", copy).status == 0
    assert diff(f"{url}VERIFY_IDENTITY&ssl-ca={tmp_path}/other/a/ca.crt", copy).status == 2
    if server.is_mariadb:
        # From 11.4 on, MariaDB makes itself a certificate unless TLS is turned off.
        without_tls = stack.enter_context(MysqlServer("--skip-ssl")).create()
        without_tls.run(TABLE)
        assert diff(f"{without_tls}&ssl-mode=REQUIRED", copy).status == 2
        (tmp_path / "my.cnf").write_text(f"[mysqld]\nssl-mode=x\n!includedir {tmp_path}/conf.d\n")
        (tmp_path / "conf.d").mkdir()
        (tmp_path / "conf.d/tls.cnf").write_text("[client]\nssl_mode = 'Required' # always\n")
        plain = f"{without_tls}&defaults-file={tmp_path}/my.cnf"
        assert "offers no TLS" in diff(plain, copy).refused("access_denied")
        assert diff(f"{plain}&ssl-mode=DISABLED", copy).status == 0


def test_a_scan_takes_no_lock_and_ends_with_its_client(mysql):
    source, target = mysql(MANY), mysql(MANY)
    scans = f"""select count(*) from information_schema.processlist
        where db = '{source.name}' and info like 'SELECT t.%'"""
    client = start("diff", source, target, "--max-rows-per-second=1000", "--query=select * from t")
    wait_for(lambda: source.value(scans))
    source.run("set innodb_lock_wait_timeout = 1; update t set v = 'new' where id < 9")
    client.send_signal(signal.SIGINT)
    assert finish(client).status == 2
    wait_for(lambda: not source.value(scans), 10)


def test_a_lagging_replica_shows_only_its_drift(mysql_replica):
    source, target = mysql_replica(MANY)
    target.run("update t set v = 'x' where id = 7000; delete from t where id = 7001")
    target.server.replicate(source.server, delay=2)
    with Writer(source, lambda r: f"update t set v = '{r.random()}' where id = {r.randrange(999)}"):
        report = diff(source, target)
    assert report.rows == [("changed", "7000"), ("missing", "7001")]
    assert report.summary["confirmed_by"] == "position"

    target.run("stop replica")
    source.run("update t set v = 'late' where id = 1")
    assert "transactions behind" in diff(source, target, "--timeout=1s").refused("replica_behind")


def test_an_open_transaction_is_not_read(mysql):
    source, target = mysql(TABLE), mysql(TABLE)
    with closing(source.connect()) as writer:
        writer.cursor().execute("begin; update t set v = 'open'")
        assert diff(source, target).status == 0


def test_check_names_an_engine_without_snapshots(mysql):
    copy = mysql(f"{TABLE}; alter table t engine = MyISAM")
    assert "ENGINE = InnoDB" in reckon("check", copy, copy).stdout


def test_daemons_compare_mysql_with_a_file(mysql, csv, fleet):
    first, second = fleet("primary", "replica")
    first.configure(mysql(TABLE)).start()
    file = csv("ID;v\n1;a\n2;x\n")
    second.configure(file, f'table = "{file.stem}"\nkey = ["id"]\ntypes.id = "number"').start()
    assert first.reconcile().rows == [("changed", "2")]


@pytest.mark.parametrize(
    "charset, ours, theirs",
    [("ascii", "41e9", "41fc"), ("sjis", "8740", "8741"), ("cp1250", "4183", "413f")],
)
def test_codes_that_unicode_lacks_are_told_apart(mysql, charset, ours, theirs):
    source, target = (
        mysql(
            f"""set sql_mode = ''; create table t(id int primary key, v varchar(9) charset {charset});
            insert into t values (1, _binary x'{code}'), (2, 'why?'), (3, _binary x'{ours}'), (4, null)"""
        )
        for code in (ours, theirs)
    )
    # MySQL stores a question mark for each byte that is not ASCII.
    rows = [("changed", "1")] if source.server.is_mariadb or charset != "ascii" else []
    assert diff(source, target).rows == rows
    assert diff(source, target, "--query=select * from t", "--key=id").rows == rows


@pytest.mark.parametrize(
    "kind, key", [("float", "0.1"), ("double", "1e300"), ("char charset cp1251", "_binary x'98'")]
)
def test_a_report_finds_keys_that_no_literal_spells(mysql, tmp_path, kind, key):
    table = f"set sql_mode = ''; create table t(k {kind} primary key, v int); insert into t values"
    source, target = mysql(f"{table} ({key}, 1)"), mysql(f"{table} ({key}, 2)")
    (tmp_path / "report").write_text(diff(source, target).stdout)
    assert diff(source, target, "--from=report").summary["changed"] == 1


@pytest.mark.parametrize(
    "kind, keys",
    [
        ("int", "-1,0,1,2,3"),
        ("enum('z','a','m','b')", "'z','a','m','b'"),
        ("float", "0.1,0.7,1.1,1.3"),
    ],
)
def test_slices_miss_no_row(mysql, kind, keys):
    rows = ",".join(f"({key}, {part})" for key in keys.split(",") for part in (1, 2))
    table = f"create table t(k {kind}, part int, primary key (k, part))"
    report = diff(
        mysql(f"{table}; insert into t values {rows}"), mysql(table), "--max-rows-per-second=8"
    )
    assert report.summary["missing"] == rows.count("(")


def test_a_slow_scan_lets_writers_of_a_myisam_table_in(mysql):
    source = mysql(f"{MANY}; alter table t engine = MyISAM")
    client = start("diff", source, mysql(MANY), "--max-rows-per-second=20000", "--summary")
    while client.poll() is None:
        source.run("set lock_wait_timeout = 1; update t set v = 'steady' where id = 1")
    assert finish(client).status == 0
