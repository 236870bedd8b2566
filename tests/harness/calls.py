"""Calls a daemon over gRPC, as a program would."""

import functools
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import]

from harness.daemons import Daemon
from harness.programs import ROOT, Line

SERVICES = {"Ingest": "IngestService", "Repair": "RepairService", "Undo": "RepairService"}


@functools.cache
def messages() -> dict[str, Any]:
    """The class of each message, by its full name."""
    with tempfile.NamedTemporaryFile() as compiled:
        options = [f"-I{ROOT}/proto", "--include_imports", f"--descriptor_set_out={compiled.name}"]
        subprocess.run(["protoc", *options, *(ROOT / "proto").rglob("*.proto")], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    return dict(message_factory.GetMessages(files))


def stream(node: Daemon, method: str, requests: Iterable[Line]) -> Iterator[Any]:
    """Gives the responses. Each request is a dict of its fields."""
    service = SERVICES.get(method, "AdminService")
    request, response = (messages()[f"reckon.v1.{method}{end}"] for end in ("Request", "Response"))
    with grpc.insecure_channel(node.endpoint) as channel:
        call = channel.stream_stream(
            f"/reckon.v1.{service}/{method}", request.SerializeToString, response.FromString
        )
        yield from call(request(**fields) for fields in requests)


def rpc(node: Daemon, method: str, **fields: Any) -> Any:
    (response,) = stream(node, method, [fields])
    return response
