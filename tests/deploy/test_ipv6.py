"""The addresses that the chart listens on, in a network of the test's own that has only loopback."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

import pytest
from harness.daemons import Fleet
from harness.programs import ROOT

from deploy.support import fetch, run

SET_INTERFACE_FLAGS, UP = 0x8914, 1


@pytest.mark.parametrize("hosts", [["127.0.0.1", "::1"], ["127.0.0.1"]], ids=["both", "ipv4"])
def test_probes_and_peers_reach_a_daemon_by_each_family(hosts):
    # Root needs no user namespace, and in a chroot could not make one.
    enter = ["unshare", "--net"] + ["--map-root-user"] * (os.geteuid() != 0)
    run(*enter, sys.executable, "-m", __name__, *hosts, cwd=ROOT / "tests")


def probe(hosts):
    if "::1" not in hosts:
        Path("/proc/sys/net/ipv6/conf/lo/disable_ipv6").write_text("1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    with Fleet("node", tls=True) as (node,):
        node.config.write_text(node.preamble.replace("127.0.0.1", "[::]"))
        node.start()
        for host in hosts:
            fetch(f"http://{f'[{host}]' if ':' in host else host}:{node.metrics_port}/healthz")
            socket.create_connection((host, node.port)).close()


if __name__ == "__main__":
    probe(sys.argv[1:])
