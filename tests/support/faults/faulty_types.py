"""Plug-in module types that stop where a test wants a fault to strike, or misbehave."""

import hashlib
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from app.modules.dense_dropout import DenseDropout
from app.settings import MEGABYTE, settings

GATE = Path(os.environ["FAULT_GATE"])


def wait_at(point):
    if (GATE / "closed").exists():
        (ticket := GATE / f"{point}.{os.getpid()}").touch()
        while ticket.exists() and (GATE / "closed").exists():
            time.sleep(0.02)
        ticket.unlink(missing_ok=True)


class Gated(DenseDropout):
    def space(self):
        wait_at("breeding")
        return super().space()

    def layers(self, params):
        wait_at("training")
        return super().layers(params)


def is_chosen(fate, params):
    """The first module to ask is the one, on every try and in every process."""
    mark = hashlib.sha256(repr(params).encode()).hexdigest()
    with suppress(FileExistsError):
        (GATE / fate).symlink_to(mark)
    return (GATE / fate).readlink().name == mark


class Treacherous(DenseDropout):
    """One module grows until its process is killed, another hangs, and the rest behave."""

    def layers(self, params):
        if is_chosen("deadly", params):
            self.hoard = b"x" * (settings().slot_megabytes * MEGABYTE)
            time.sleep(1.5)  # Its supervisor looks twice a second.
            os.kill(os.getpid(), signal.SIGKILL)
        if is_chosen("endless", params):
            time.sleep(3600)
        return super().layers(params)
