"""Who and what cannot make a daemon write. All calls here are over mutual TLS."""

import pytest
from e2e.repair_nodes import REPAIR, ROWS, TABLE, configure, drifted, edit_config, job_of, written
from e2e.repairs import contents
from harness.programs import reckon

ACCESS = '[access]\nreader = "reader"\ningest = "ingest"\nrepair = "operator"'


def call(node, holder, *arguments):
    folder = node.folder.parent / holder
    return reckon("--endpoint", f"127.0.0.1:{node.port}", "--tls-dir", folder, *arguments)


def apply(node, *options, holder="operator"):
    return call(node, holder, *REPAIR, "--apply", "--delete", *options)


@pytest.fixture
def nodes(fleet):
    """Configures `primary` and `replica`, and leaves it to the test to start them."""

    def make(source, target, *others, **settings):
        made = fleet("primary", "replica", *others, "operator", "reader", "ingest", tls=True)
        for node in made:
            node.preamble = node.preamble.replace("[access]", ACCESS)
        return configure(made, source, target, **settings)[: 2 + len(others)]

    return make


def test_only_the_role_repair_writes_and_it_is_logged_and_counted(nodes, sqlite):
    source, target = drifted(sqlite)
    _, node = (each.start() for each in nodes(source, target))
    others = "primary", "reader", "ingest", "admin"
    before = contents(target)
    for holder in others:
        assert "`repair`" in apply(node, holder=holder).refused("access_denied")
        assert "`repair`" in call(node, holder, *REPAIR).refused("access_denied")
    assert contents(target) == before

    job = job_of(apply(node))
    undo = "undo", "--job", job, "--format=jsonl"
    for holder in others:
        assert "`repair`" in call(node, holder, *undo).refused("access_denied")
    assert contents(target) == contents(source)
    undone = call(node, "operator", *undo)
    assert (undone.status, contents(target)) == (0, before)

    log = node.log.read_text()
    assert log.count("denied method=Repair") == 8 and log.count("denied method=Undo") == 4
    for each, kind in (job, "apply"), (job_of(undone), "undo"):
        subject = f'job={each} kind={kind} dataset=main caller="operator"'
        assert f"repair_started {subject}" in log
        assert f'rows_written {subject} table="t" inserts=1 updates=1 deletes=1' in log
        assert f"repair_ended {subject} outcome=done" in log
    assert node.series("reckon_repair_jobs_total", "kind") == {"apply": 1, "undo": 1}
    assert node.metric("reckon_written_rows_total") == 6


def test_the_role_repair_reads_jobs_and_cancels_only_repairs(nodes, sqlite):
    _, node = (each.start() for each in nodes(*drifted(sqlite)))
    compared = job_of(node.reconcile())
    planned = call(node, "operator", "repair", "--dataset=main", "--detach").stdout.strip()
    assert call(node, "operator", "jobs", "watch", planned).status == 1
    assert node.metric("reckon_written_rows_total") == 0
    assert call(node, "operator", "jobs", "cancel", planned).status == 0
    assert call(node, "admin", "jobs", "cancel", planned).status == 0
    assert "`admin`" in call(node, "reader", "jobs", "cancel", planned).stderr
    assert "`admin`" in call(node, "operator", "jobs", "cancel", compared).stderr
    assert "`admin`" in call(node, "operator", "reconcile", "main").stderr


def test_a_node_without_repair_url_never_writes(nodes, sqlite):
    source, target = drifted(sqlite)
    primary, replica = (each.start() for each in nodes(source, target))
    assert "repair_url" in apply(primary, "--source=replica").refused("access_denied")
    assert 'repair_refused method=Repair caller="operator"' in primary.log.read_text()
    job = job_of(apply(replica))
    edit_config(replica, "repair_url", "# repair_url").restart()
    undone = call(replica, "operator", "undo", "--job", job, "--format=jsonl")
    assert "repair_url" in undone.refused("access_denied")
    assert contents(target) == contents(source) == contents(sqlite(f"{TABLE}; {ROWS}"))


def test_the_source_has_to_be_a_peer_that_shares_its_values(nodes, sqlite):
    source, target = drifted(sqlite)
    before = contents(target)
    primary, node = nodes(source, target)
    node.start()
    assert apply(node).refused("peer_unavailable")
    edit_config(primary, "share_values = true", "").start()
    assert "share_values = true" in apply(node).refused("bad_input")
    assert "its own source" in apply(node, "--source=replica").refused("bad_input")
    assert "no peer" in apply(node, "--source=stranger").refused("not_found")
    primary.configure("push:", 'key = ["id"]\ncolumns = { id = "number", v = "text" }').restart()
    assert "pushed" in apply(node).refused("bad_input")
    edit_config(node, 'source = "primary"', "").restart()
    assert "--source" in apply(node).refused("bad_input")
    assert contents(target) == before


def test_repair_url_has_to_reach_the_database_of_url(nodes, engine):
    source, target = drifted(engine)
    other = drifted(engine)[1]
    before = contents(other)
    primary, node = nodes(source, target)
    primary.start()
    edit_config(node, f'repair_url = "{target}"', f'repair_url = "{other}"').start()
    assert "must reach the database of `url`" in apply(node).refused("bad_input")
    assert contents(other) == contents(target) == before
    checked = reckon("check", "--config", node.config)
    assert checked.status == 2 and "must reach the database of `url`" in checked.stdout


def test_repair_url_may_reach_no_copy_and_no_primary_of_that_database(nodes, physical, sqlite):
    original, copy = physical(f"{TABLE}; {ROWS}")
    primary, node = nodes(sqlite(f"{TABLE}; insert into t values (1, 'a')"), copy)
    primary.start()
    edit_config(node, f'repair_url = "{copy}"', f'repair_url = "{original}"').start()
    assert "standby" in apply(node).refused("bad_input")
    copy.run("select pg_promote()")
    assert "a copy of it" in apply(node).refused("bad_input")
    assert original.value("select count(*) from t") == 3


def test_only_the_user_of_repair_url_needs_to_write(nodes, own_server):
    server = own_server()
    source, target = drifted(lambda script: (each := server.create(), each.run(script))[0])
    target.run(
        """create role looker login; create role guarded login password 'hush';
        grant select on t to looker; grant select, insert, update, delete on t to guarded"""
    )
    primary, node = nodes(source, target.url("looker"), at_target='repair_password_file = "secret"')
    (node.folder / "secret").write_text("hush\n")
    primary.start()
    assert written(apply(node.start())) == []
    edit_config(node, 'repair_url = "postgresql://looker', 'repair_url = "postgresql://guarded')
    assert (apply(node.restart()).status, contents(target)) == (0, contents(source))


def test_no_lone_shard_is_repaired_or_repaired_from(nodes, sqlite):
    halves = [sqlite(f"{TABLE}; insert into t values ({key}, 'a')") for key in (1, 2)]
    target = sqlite(f"{TABLE}; insert into t values (2, 'x'), (3, 'x')")
    first, node, second = nodes(halves[0], target, "second")
    first.start()
    second.configure(halves[1], 'table = "t"\nshare_values = true').start()
    config = node.config.read_text()

    def with_shards(*shards):
        whole = [f"127.0.0.1:{shard.port}" for shard in shards]
        text = config.replace("[peers]", f"[peers]\nwhole = {whole}")
        node.config.write_text(text.replace("peer = [", 'peer = ["replica", '))
        return node.restart() if node.process else node.start()

    assert "replica is one shard of whole" in apply(with_shards(node, second)).refused("bad_input")
    assert "primary is one shard" in apply(with_shards(first, second)).refused("bad_input")
    assert target.query("select * from t") == [(2, "x"), (3, "x")]
    assert apply(node, "--source=whole").status == 0
    assert target.query("select * from t order by id") == [(1, "a"), (2, "a")]


@pytest.mark.parametrize(
    "url, repair_url, words",
    [
        ("t.csv", "t.csv", "a file cannot be repaired"),
        ("sqlite:t.db", "postgresql:///shop", "must reach the database of `url`"),
        ("push:", "sqlite:t.db", "repair_url"),
    ],
)
def test_a_repair_url_that_cannot_work_is_refused_with_the_config(fleet, url, repair_url, words):
    (node,) = fleet("alone")
    node.configure(url, f'table = "t"\nrepair_url = "{repair_url}"')
    assert node.launch().wait(60) != 0 and words in node.log.read_text()
