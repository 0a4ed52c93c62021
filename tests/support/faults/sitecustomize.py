"""Faults inside a deployment's processes. Each lasts while a file of its name is in the gate's folder."""

import errno
import os
from pathlib import Path

from celery import Celery

GATE = Path(os.environ["FAULT_GATE"])
fsync, send_task = os.fsync, Celery.send_task


def fsync_unless_full(file):
    if (GATE / "full").exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    fsync(file)


def send_task_maybe_twice(*arguments, **options):
    if (GATE / "twice").exists():
        send_task(*arguments, **options)
        (GATE / "doubled").touch()
    return send_task(*arguments, **options)


os.fsync, Celery.send_task = fsync_unless_full, send_task_maybe_twice
