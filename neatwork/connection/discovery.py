"""How a client finds a service that runs on the same home folder: each leaves a record there."""

import hashlib
import ipaddress
import os
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from neatwork.paths import PRIVATE_FOLDER, create_private
from neatwork.settings import ClientSettings


class LocalService(BaseModel):
    url: str
    pid: int
    started: float
    queues: list[str]
    """The queue of each of its slots."""

    def alive(self) -> bool:
        """After a crash, the process id and the port may belong to a stranger, who must not get the key."""
        try:
            process = psutil.Process(self.pid)
            return process.create_time() == self.started and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def _folder(own: ClientSettings) -> Path:
    """Services that share a home folder but not its data or its key do not stand in for each other."""
    identity = "\n".join([own.database_url, own.storage_url, own.operator_key()])
    return own.home / "services" / hashlib.sha256(identity.encode()).hexdigest()[:12]


@contextmanager
def announcing(own: ClientSettings, listener: socket.socket, queues: list[str]) -> Iterator[None]:
    """Make this process known as a service, if it can be reached on loopback."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    url = f"http://[{address}]:{port}" if address.version == 6 else f"http://{address}:{port}"
    record = LocalService(url=url, pid=os.getpid(), started=psutil.Process().create_time(), queues=queues)
    path = _folder(own) / f"{port}.json"
    if address.is_loopback:
        with suppress(OSError):  # A container's home folder may be read-only.
            own.make_home()
            for folder in (path.parents[1], path.parent):
                folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
            create_private(path)
            path.write_text(record.model_dump_json())
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def find(own: ClientSettings, queues: Collection[str]) -> LocalService | None:
    """The longest-running service that has slots for these queues."""
    live = []
    for path in _folder(own).glob("*.json"):
        with suppress(OSError, ValueError):  # It is being written or removed just now.
            if (service := LocalService.model_validate_json(path.read_bytes())).alive():
                live.append(service)
    suitable = [service for service in live if set(queues) <= set(service.queues)]
    return min(suitable, key=lambda service: service.started, default=None)
