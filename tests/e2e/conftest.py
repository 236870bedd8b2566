import itertools
import json
from contextlib import ExitStack, closing

import pytest
from e2e import repair_nodes
from e2e.mysql_following import TABLE, Followed
from e2e.selection import for_other_servers, mark_by_server
from harness.chains import MysqlChain, SubscriberChain
from harness.daemons import Daemon, Fleet
from harness.databases import PostgresServer, Sqlite
from harness.mysql import FOLLOWABLE, MysqlServer
from harness.mysql_topology import GTIDS, MysqlPool, chain
from harness.programs import diff
from harness.replication import SlowLink, await_copy, subscribe


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Runs before pytest's own selection, so that `-m` sees the marks."""
    mark_by_server(items)
    left_out = for_other_servers(items)
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def server():
    with PostgresServer() as started:
        yield started


@pytest.fixture(scope="session")
def mysql_server():
    with MysqlServer() as started:
        yield started


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """A repair leaves its undo log in the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def sqlite(tmp_path):
    """Makes a database, and runs a script in it."""
    numbers = itertools.count()

    def make(script=""):
        database = Sqlite(tmp_path / f"{next(numbers)}.db")
        database.run(script)
        return database

    return make


@pytest.fixture
def postgres(server):
    def make(script="select", options=""):
        database = server.create(options)
        database.run(script)
        return database

    return make


@pytest.fixture
def mysql(mysql_server):
    def make(script="select 1"):
        database = mysql_server.create()
        database.run(script)
        return database

    return make


@pytest.fixture
def csv(tmp_path):
    """Makes a file from text or bytes."""
    numbers = itertools.count()

    def make(content):
        path = tmp_path / f"{next(numbers)}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def engine(request):
    """Makes a database from a script, on each engine."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def own_mysql(stack):
    """Starts a MariaDB or MySQL server for this test alone."""
    return lambda *options, **named: stack.enter_context(MysqlServer(*options, **named))


@pytest.fixture(scope="session")
def followable_mysql():
    """A server that a daemon can follow. A test must put back any global setting that it changes."""
    with MysqlServer(*FOLLOWABLE, "--max-allowed-packet=64M") as started:
        yield started


@pytest.fixture
def follow_mysql(followable_mysql, fleet):
    """Makes a database from a script, and starts to follow its table `t`."""

    def make(script=TABLE, server=followable_mysql):
        database = server.create()
        database.run(script)
        return Followed(database, fleet("follower", "scanner"))

    return make


@pytest.fixture(scope="session")
def mysql_pool():
    with closing(MysqlPool()) as pool:
        yield pool


@pytest.fixture
def mysql_servers(mysql_pool, stack):
    """Lends empty servers that have a binary log. `MysqlPool` says what may be done to them."""
    return lambda count, gtids=True: stack.enter_context(mysql_pool.lend(count, gtids))


@pytest.fixture
def mysql_chain(mysql_servers):
    """Makes a database from a script, on servers that each replicate the one before."""

    def make(script, length=2, gtids=True, parallel=False):
        return MysqlChain(mysql_servers(length, gtids), script, gtids, parallel)

    return make


@pytest.fixture
def mysql_replica(own_mysql):
    """Makes a primary from a script, and a replica that has caught up, by GTIDs.

    The servers are this test's alone, so it may change any of their settings.
    """
    return lambda script: chain(
        [own_mysql("--log-bin=log", *GTIDS, on_loopback=True), own_mysql(*GTIDS)], script
    )


@pytest.fixture(params=["sqlite-sqlite", "postgres-postgres", "postgres-sqlite", "sqlite-postgres"])
def pair(request):
    """Makes a source and a target from a common script and one each, on every mix of engines."""
    engines = [request.getfixturevalue(name) for name in request.param.split("-")]
    return lambda both, source="", target="": (
        engines[0](f"{both}; {source}"),
        engines[1](f"{both}; {target}"),
    )


@pytest.fixture
def fleet(stack):
    return lambda *names, **options: stack.enter_context(Fleet(*names, **options))


@pytest.fixture
def join(stack):
    """Takes a node's folder that the test has had `reckon init` write."""

    def adopt(folder):
        node = Daemon(folder, None)
        stack.callback(lambda: node.process and node.stop())
        return node

    return adopt


@pytest.fixture
def daemons(fleet):
    """Starts two peers, `primary` and `replica`, on these databases."""

    def start(source, target, settings='table = "t"', tls=False):
        nodes = fleet("primary", "replica", tls=tls)
        return [node.configure(url, settings).start() for node, url in zip(nodes, (source, target))]

    return start


@pytest.fixture
def repairable(fleet):
    """Starts `primary` and `replica` on these databases, and gives the one that may be repaired."""

    def start(source, target, **settings):
        nodes = repair_nodes.configure(fleet("primary", "replica"), source, target, **settings)
        return [node.start() for node in nodes][1]

    return start


@pytest.fixture
def own_server(stack):
    """Starts a server for this test alone."""
    return lambda *settings, **options: stack.enter_context(PostgresServer(*settings, **options))


@pytest.fixture
def logical(own_server, stack):
    """Makes a publisher and a subscriber from a schema and rows. The link between them can lag."""

    def make(schema, rows="select"):
        source, target = own_server().admin, own_server().admin
        source.run(f"{schema}; {rows}")
        target.run(schema)
        link = stack.enter_context(closing(SlowLink(source.server.home)))
        subscribe(source, target, link.folder)
        await_copy(target)
        return source, target, link

    return make


@pytest.fixture
def physical(own_server):
    """Makes a primary from a script, and a standby with these settings."""

    def make(script, settings=""):
        primary = own_server()
        primary.admin.run(script)
        return primary.admin, own_server(settings, standby_of=primary).admin

    return make


@pytest.fixture
def subscriber_chain(own_server, stack):
    """Makes a database from a script, on servers that each subscribe to the one before."""

    def make(script, length=2):
        databases = [own_server().admin for _ in range(length)]
        return stack.enter_context(closing(SubscriberChain(databases, script)))

    return make


@pytest.fixture(params=["postgres", "mysql-gtids", "mysql-offsets"])
def replicated(request, subscriber_chain):
    """Makes a chain from a script, with each kind of replication whose replicas can be written."""
    if request.param == "postgres":
        return subscriber_chain
    make = request.getfixturevalue("mysql_chain")
    return lambda script, length=2: make(script, length, gtids=request.param == "mysql-gtids")


@pytest.fixture(params=["diff", "daemons"])
def compare(request, daemons):
    """Compares the table `t`, directly and through two daemons.

    `settings` are those that `diff` takes as options, and a daemon from its config.
    """

    def directly(source, target, *options, **settings):
        named = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
        return diff(source, target, "--table=t", *options, *named)

    def through_daemons(source, target, *options, **settings):
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        return daemons(source, target, f'table = "t"\n{lines}')[0].reconcile(*options)

    return directly if request.param == "diff" else through_daemons
