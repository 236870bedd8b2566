"""SIGHUP has a daemon read its config again."""

import queue
import signal

import grpc
import pytest
from e2e.test_jobs import STALLED, TABLE, detach, jobs
from harness.calls import stream
from harness.programs import finish, reckon, start, wait_for

PUSHED = 'key = "id"\ncolumns = { id = "number" }'


def dataset(name, url, settings='table = "t"'):
    return f'[datasets.{name}]\nurl = "{url}"\n{settings}\n'


def reconcile(node, name, *options):
    return node.call("reconcile", name, "--format=jsonl", *options)


def test_datasets_come_and_go_while_the_others_keep_their_state(daemons, sqlite):
    urls = sqlite(TABLE), sqlite(TABLE + "delete from t where id = 7")
    primary, _ = nodes = daemons(*urls)
    assert primary.reconcile().status == 1
    for node, url in zip(nodes, urls):
        assert "added=more reopened= " in node.edit("[peers]", dataset("more", url) + "[peers]")
    assert reconcile(primary, "more").rows == [("missing", "7")]
    assert primary.reconcile("--max-age=1h").status == 1
    assert primary.series("reckon_scanned_rows_total", "dataset") == {"main": 50, "more": 50}

    assert "removed=more" in primary.configure(urls[0]).reload()
    assert "no dataset" in reconcile(primary, "more").stderr
    assert primary.series("reckon_differing_rows", "dataset") == {"main": 1}
    assert [each.name for each in (primary.folder / "state/databases").iterdir()] == ["main"]


def test_a_changed_dataset_is_compared_by_its_new_settings(daemons, sqlite):
    nodes = daemons(sqlite(TABLE), sqlite(TABLE + "delete from t where id = 7"))
    assert nodes[0].reconcile().status == 1
    for node in nodes:
        assert "reopened=main" in node.edit('table = "t"', 'table = "t"\nfilter = "id > 7"')
    assert nodes[0].reconcile("--max-age=1h").summary["source_rows"] == 43


@pytest.mark.parametrize(
    "old, new, complaint",
    [
        ("[peers]", "[peers", "line "),
        ('table = "t"', 'tabel = "t"', "tabel"),
        ('state_dir = "state"', 'state_dir = "other"', "`state_dir` takes a restart"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_config_stays(daemons, sqlite, old, new, complaint):
    primary, _ = daemons(sqlite(TABLE), sqlite(TABLE))
    primary.config.write_text(primary.config.read_text() + dataset("more", sqlite(TABLE)))
    logged = primary.edit(old, new)
    assert "reload_refused" in logged and complaint in logged
    assert complaint in primary.call("status").stdout
    assert primary.metric("reckon_config_reload_failed") == 1
    assert primary.series("reckon_dataset_info", "dataset") == {"main": 1}
    assert primary.reconcile().status == 0

    assert "added=more" in primary.edit(new, old)
    assert primary.metric("reckon_config_reload_failed") == 0
    assert primary.stop() == 0


def test_only_the_jobs_of_a_changed_dataset_are_interrupted(daemons, postgres):
    urls = postgres(STALLED), postgres(STALLED)
    primary, replica = nodes = daemons(*urls)
    for node, url in zip(nodes, urls):
        node.edit("[peers]", dataset("more", url, 'table = "t"\nhash = "sha256"') + "[peers]")
    detach(primary)
    client = start("--endpoint", primary.endpoint, "reconcile", "more")
    sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    wait_for(lambda: all(url.value(sleepers) == 2 for url in urls))

    # A setting that only jobs read closes nothing.
    assert "reopened= " in primary.edit("[datasets.main]", '[datasets.main]\nmax_age = "1h"')
    primary.edit("sha256", "xxh3")
    report = finish(client)
    assert report.status == 2 and "a reload changed the dataset" in report.stderr
    assert [job["state"] for job in jobs(primary)] == ["interrupted", "running"]

    # A peer's exchange is ended too, and never passes for a verdict.
    replica.edit("[datasets.main]", "[datasets.main]\nshare_values = true")
    wait_for(lambda: urls[1].value(sleepers) == 0)
    urls[0].run(sleepers.replace("count(*)", "pg_cancel_backend(pid)"))
    wait_for(lambda: jobs(primary)[1]["incomplete"] == 1)


def test_followed_tables_go_on_beside_one_that_joins_changes_and_leaves(daemons, postgres):
    script = TABLE + "create table u(id int primary key, note text); insert into u values (1)"
    urls = postgres(script), postgres(script)
    primary, _ = nodes = daemons(*urls, 'table = "t"\nfollow = true')
    assert primary.reconcile().status == 0
    more = 'table = "u"\nfollow = true\n'
    for note, settings in enumerate([more, more + 'exclude = ["note"]', more]):
        for node, url in zip(nodes, urls):
            node.configure(url, f'table = "t"\nfollow = true\n{dataset("more", url, settings)}')
            node.reload()
        urls[0].run(f"update u set note = '{note}'")
        expected = [] if "exclude" in settings else [("changed", "1")]
        assert reconcile(primary, "more", "--settle=10ms").rows == expected
        assert primary.series("reckon_following", "dataset") == {"main": 1, "more": 1}
    primary.configure(urls[0], 'table = "t"\nfollow = true').reload()
    urls[0].run("delete from t where id = 7")
    assert primary.reconcile("--settle=10ms").rows == [("extra", "7")]
    assert primary.series("reckon_scanned_rows_total", "dataset")["main"] == 50

    primary.configure(urls[0]).reload()
    slots = "select count(*) from pg_replication_slots where database = current_database()"
    wait_for(lambda: urls[0].value(slots) == 0)
    assert primary.reconcile("--settle=10ms").rows == [("extra", "7")]


def test_an_unfinished_batch_does_not_hold_up_a_reload(fleet):
    (node,) = fleet("alone")
    node.configure("push:", PUSHED).start().push({"upsert": {"id": 1}}, {"watermark": 1})
    requests = queue.Queue()
    requests.put({"dataset": "main", "watermark": 2})
    requests.put({"dataset": "main"})
    responses = stream(node, "Ingest", iter(requests.get, None))
    assert next(responses).watermark == 2
    # The second request is read just after the first is answered, and a call takes longer than that.
    assert node.table()["watermark"] == "2"
    assert "removed=main" in node.edit("datasets.main", "datasets.other")
    with pytest.raises(grpc.RpcError):
        next(responses)
    requests.put(None)
    node.edit("datasets.other", "datasets.main")
    assert (node.table()["rows"], node.table()["watermark"]) == (1, "2")


def test_a_peer_that_is_removed_leaves_the_results(fleet, sqlite):
    nodes = [node.configure(sqlite(TABLE)).start() for node in fleet("a", "b", "c")]
    assert len(nodes[0].reconcile().lines("summary")) == 2
    nodes[0].edit('"c" = ', '# "c" = ')
    assert nodes[0].series("reckon_differing_rows", "peer") == {"b": 0}
    assert nodes[0].reconcile().summary["peer"] == "b"


def test_a_role_is_given_and_taken_even_from_a_call_under_way(daemons, postgres):
    primary, replica = daemons(postgres(STALLED), postgres(STALLED), tls=True)
    call = "--endpoint", f"127.0.0.1:{primary.port}", "--tls-dir", replica.folder
    assert "not listed under `reader`" in reckon(*call, "status").stderr
    primary.edit("[access]", '[access]\nreader = "replica"')
    watcher = start(*call, "jobs", "watch", detach(primary), "--format=jsonl")
    assert '"job"' in watcher.stdout.readline()
    primary.edit('reader = "replica"', "")
    assert finish(watcher).status == 2
    assert "not listed under `reader`" in reckon(*call, "status").stderr
    assert jobs(primary)[0]["state"] == "running"


def test_periodic_jobs_start_and_stop(daemons, sqlite):
    primary, _ = daemons(sqlite(TABLE), sqlite(TABLE))
    primary.edit('table = "t"', 'table = "t"\ninterval = "1s"')
    wait_for(lambda: jobs(primary))
    assert primary.metric("reckon_job_interval_seconds") == 1
    primary.edit('interval = "1s"', "")
    assert primary.series("reckon_job_interval_seconds", "dataset") == {}


def test_reloads_under_load_give_no_wrong_verdict(daemons, sqlite):
    nodes = daemons(
        sqlite(TABLE), sqlite(TABLE + "delete from t where id = 7"), 'table = "t"\nrefresh = "1h"'
    )
    for round in range(1, 13):
        call = "--endpoint", nodes[0].endpoint, "reconcile", "main", "--format=jsonl"
        clients = [start(*call) for _ in range(3)]
        for node in nodes:
            node.config.write_text(node.config.read_text().replace(f'"{round}h', f'"{round + 1}h'))
        nodes[round % 2].process.send_signal(signal.SIGHUP)
        assert all(finish(client).status in (1, 2) for client in clients)
    wait_for(lambda: nodes[0].reconcile().rows == [("missing", "7")])
    assert [node.stop() for node in nodes] == [0, 0]
