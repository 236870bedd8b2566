"""Replicas that lag, and writers that keep them busy."""

import random
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue

from harness.databases import Postgres
from harness.mysql import Mysql
from harness.programs import wait_for


class SlowLink:
    """A unix socket in front of a server, which delays all that the server sends."""

    def __init__(self, server_folder: Path) -> None:
        self.delay = 0.0
        self.target = str(server_folder / ".s.PGSQL.5432")
        self.temporary = tempfile.TemporaryDirectory(prefix="reckon-link-")
        self.folder = Path(self.temporary.name)
        self.listener = socket.create_server(f"{self.folder}/.s.PGSQL.5432", family=socket.AF_UNIX)
        # The server that connects may run as another user.
        self.folder.chmod(0o711)
        (self.folder / ".s.PGSQL.5432").chmod(0o777)
        _in_background(self._accept)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.temporary.cleanup()

    def _accept(self) -> None:
        while True:
            client, _ = self.listener.accept()
            server = socket.socket(socket.AF_UNIX)
            if server.connect_ex(self.target) != 0:
                client.close()
                continue
            self._carry(client, server, lambda: 0)
            self._carry(server, client, lambda: self.delay)

    @staticmethod
    def _carry(start: socket.socket, end: socket.socket, delay: Callable[[], float]) -> None:
        under_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

        def take() -> None:
            with suppress(OSError):
                while data := start.recv(1 << 16):
                    under_way.put((time.monotonic() + delay(), data))
            under_way.put((0, b""))

        def give() -> None:
            while (parcel := under_way.get())[1]:
                time.sleep(max(0, parcel[0] - time.monotonic()))
                end.sendall(parcel[1])
            end.shutdown(socket.SHUT_RDWR)

        _in_background(take)
        _in_background(give)


def _in_background(work: Callable[[], None]) -> None:
    def run() -> None:
        with suppress(OSError):
            work()

    threading.Thread(target=run, daemon=True).start()


def subscribe(
    source: Postgres,
    target: Postgres,
    via: Path | None = None,
    copy: bool = True,
    *,
    name: str = "feed",
    tables: str = "all tables",
    options: str = "",
    sender_settings: str = "",
) -> None:
    """The publication, the subscription and its slot all get this name.

    `options` are the subscription's, and `sender_settings` are for the session that sends to it, as
    `-cNAME=VALUE`.
    """
    address = f"host={via or source.server.home} dbname={source.name} user=postgres"
    if sender_settings:
        address += f" options={sender_settings}"
    source.run(f"create publication {name} for {tables}")
    target.run(
        f"""create subscription {name} connection '{address}'
        publication {name} with (copy_data = {copy} {options and ','} {options})"""
    )


def await_copy(target: Postgres) -> None:
    wait_for(
        lambda: target.run("select 1 from pg_subscription_rel having bool_and(srsubstate = 'r')")
    )


class Writer:
    """Runs statements drawn by `draw` in a thread, until the block ends or four minutes pass."""

    def __init__(
        self, database: Postgres | Mysql, draw: Callable[[random.Random], str], pause: float = 0.002
    ) -> None:
        self.statements = 0
        self.failure: Exception | None = None
        self.ended = threading.Event()
        self.thread = threading.Thread(target=self._write, args=(database, draw, pause))

    def __enter__(self) -> "Writer":
        self.thread.start()
        wait_for(lambda: self.statements > 0 or self.failure)
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.thread.join()
        if self.failure:
            raise self.failure

    def _write(
        self, database: Postgres | Mysql, draw: Callable[[random.Random], str], pause: float
    ) -> None:
        seeded = random.Random(1)
        deadline = time.monotonic() + 240
        with closing(database.connect()) as connection, connection.cursor() as cursor:
            try:
                while not self.ended.wait(pause) and time.monotonic() < deadline:
                    cursor.execute(draw(seeded))
                    self.statements += 1
            except Exception as failure:
                self.failure = failure
