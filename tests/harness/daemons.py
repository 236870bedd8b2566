"""Daemons, set up by `reckon init` as a user would."""

import json
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from harness.programs import BIN, Line, Report, free_port, reckon, wait_for


class Daemon:
    def __init__(self, folder: Path, port: int | None) -> None:
        self.folder = folder
        self.port = port
        self.metrics_port = free_port()
        self.config = folder / "reckon.toml"
        self.endpoint = f"unix:{folder}/reckon.sock"
        self.log = folder / "log"
        self.process: subprocess.Popen[bytes] | None = None
        self.preamble = re.sub(
            "# metrics = .*",
            f'metrics = "127.0.0.1:{self.metrics_port}"',
            self.config.read_text(),
        )

    def configure(self, url: object, settings: str = 'table = "t"', top: str = "") -> "Daemon":
        """Gives it one dataset, named `main`."""
        self.config.write_text(
            f'{top}\n{self.preamble}[datasets.main]\nurl = "{url}"\n{settings}\n'
        )
        return self

    def reseed(self, seed: str) -> "Daemon":
        self.preamble = re.sub('seed = ".*"', f'seed = "{seed}"', self.preamble)
        return self

    def push(self, *lines: Line) -> Report:
        stdin = "".join(json.dumps(line) + "\n" for line in lines)
        return self.call("ingest", "main", "--format", "jsonl", stdin=stdin)

    def restart(self, how: signal.Signals = signal.SIGTERM) -> "Daemon":
        self.stop(how)
        return self.start()

    def reload(self) -> str:
        """Sends SIGHUP, and gives the line that the daemon logs about it."""

        def outcomes() -> list[str]:
            return re.findall("event=(reload.*\n)", self.log.read_text())

        assert self.process
        earlier = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        return wait_for(lambda: outcomes()[earlier:])[0]

    def edit(self, old: str, new: str) -> str:
        """Changes its config, and reloads it."""
        text = self.config.read_text()
        assert old in text, text
        self.config.write_text(text.replace(old, new, 1))
        return self.reload()

    def launch(self) -> subprocess.Popen[bytes]:
        with self.log.open("w") as log:
            self.process = subprocess.Popen([BIN / "reckond", "--config", self.config], stderr=log)
        return self.process

    def start(self) -> "Daemon":
        process = self.launch()
        wait_for(lambda: "started" in self.log.read_text() or process.poll() is not None)
        assert process.poll() is None, self.log.read_text()
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        assert self.process
        self.process.send_signal(how)
        return self.process.wait(60)

    def call(self, *arguments: object, stdin: str = "") -> Report:
        return reckon("--endpoint", self.endpoint, *arguments, stdin=stdin)

    def reconcile(self, *options: object) -> Report:
        return self.call("reconcile", "main", "--format", "jsonl", *options)

    def table(self) -> Line:
        """What status says about its first table."""
        return next(iter(self.call("status", "--format", "jsonl").lines("table")), {})

    def metrics(self) -> dict[str, float]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.metrics_port}/metrics") as page:
            lines = page.read().decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def metric(self, name: str) -> float:
        """The sum over all labels."""
        return sum(value for key, value in self.metrics().items() if key.split("{")[0] == name)

    def series(self, name: str, label: str) -> dict[str, float]:
        """A metric's samples, by the value of one label."""
        pattern = re.compile(rf'{name}{{(?:.*,)?{label}="(.*?)"')
        found = ((pattern.match(key), value) for key, value in self.metrics().items())
        return {match[1]: value for match, value in found if match}

    def limit_file_size(self, size: int = resource.RLIM_INFINITY) -> None:
        """No file of its can then grow past this size, much as on a full disk."""
        assert self.process
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def memory(self, field: str = "VmRSS") -> int:
        assert self.process
        found = re.search(
            rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text()
        )
        assert found
        return int(found[1]) * 1024


class Fleet:
    """Nodes that are each other's peers: over mutual TLS on loopback, or over unix sockets.

    A name may go on as `=HOST:PORT`, for a node that is only to have a certificate for that host.
    """

    def __init__(self, *names: str, tls: bool = False) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="reckon-"))
        ports = {name: free_port() if tls and "=" not in name else None for name in names}
        nodes = (
            f"--node={name}" + (f"=127.0.0.1:{port}" if port else "")
            for name, port in ports.items()
        )
        written = reckon("init", self.folder, *nodes)
        assert written.status == 0, written
        self.daemons = [Daemon(self.folder / name.split("=")[0], ports[name]) for name in names]

    def __enter__(self) -> list[Daemon]:
        return self.daemons

    def __exit__(self, *_: object) -> None:
        for daemon in self.daemons:
            if daemon.process:
                daemon.stop(signal.SIGKILL)
        shutil.rmtree(self.folder)
