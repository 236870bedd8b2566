"""A link to a database that can stop carrying anything, without closing."""

import select
import socket
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from harness.databases import Postgres


class BlackHole:
    """A unix socket in front of a database. As text, it is the database's URL through that.

    The first connection whose client sends `trigger` freezes before that arrives. With `for_all`,
    so does every other, old or new.
    """

    def __init__(self, database, trigger=None, for_all=False):
        self.trigger, self.for_all = trigger, for_all
        self.frozen, self.closed = threading.Event(), threading.Event()
        self.folder = tempfile.TemporaryDirectory(prefix="reckon-hole-")
        home = database.server.home
        name = ".s.PGSQL.5432" if isinstance(database, Postgres) else "socket"
        self.target = str(home / name)
        self.url = str(database).replace(str(home), self.folder.name)
        path = str(Path(self.folder.name, name))
        self.listener = socket.create_server(path, family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def __str__(self):
        return self.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.folder.cleanup()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(self.target)
            while True:
                start = select.select([client, server], [], [])[0][0]
                data = start.recv(1 << 16)
                if self._swallows(data, start is client):
                    self.closed.wait()
                    return
                if not data:
                    return
                (server if start is client else client).sendall(data)

    def _swallows(self, data, from_client):
        if self.frozen.is_set():
            return self.for_all
        if from_client and self.trigger and self.trigger in data:
            self.frozen.set()
            return True
        return False
