"""One slot's process, as its supervisor sees it."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import psutil
import structlog

from app import temporary
from app.settings import MEGABYTE, settings
from app.store import jobs, slots, spares
from app.store.database import writing
from app.store.tables import new_id
from app.supervision import capacity, memory

SLOT_ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # glibc would return each step's large buffers to the kernel, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_ARENA_MAX": "2",
}
TENSORFLOW_GREETINGS = ("absl::InitializeLog", "oneDNN custom operations are on")
SAMPLES = 3
"""The last look at a dying process may find its memory freed already."""
log = structlog.get_logger(__name__)


@dataclass
class SlotProcess:
    queue: str
    gpu: str = capacity.NO_GPU

    def start(self) -> None:
        self.id, self.started, self.killed = new_id(), time.monotonic(), False
        self.thawed = self.started
        self.samples, self.scratch = deque([(0, memory.kills())], SAMPLES), ExitStack()
        own = {"CUDA_VISIBLE_DEVICES": self.gpu}
        with suppress(OSError):  # A full disk is for its tasks to report.
            own["TMPDIR"] = str(self.scratch.enter_context(temporary.folder()))
        module = "workers.spare" if self.queue == spares.QUEUE else "workers.main"
        self.process = subprocess.Popen(
            # -P keeps the working folder, which may have an `app` of its own, off the import path.
            [sys.executable, "-P", "-m", module, self.queue, self.id],
            env=SLOT_ENVIRONMENT | dict(os.environ) | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )
        threading.Thread(target=_relay, args=[self.id, self.process.stdout], daemon=True).start()

    def frozen(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED:
                self.thawed = time.monotonic()
                return True
        return False

    def sample_memory(self) -> None:
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                self.samples.append((memory.held(self.process.pid), memory.kills()))

    def kill(self, reason: str) -> None:
        log.warning("slot killed", queue=self.queue, reason=reason)
        self.killed = True
        self.process.kill()

    def retire(self) -> None:
        """Only a death that the task may have caused counts against it."""
        self.scratch.close()
        crashed = not self.killed and self.process.returncode not in (0, -signal.SIGTERM)
        with writing() as session:
            if crashed and (death := self._death_for_memory()):
                log.warning("slot ran out of memory", queue=self.queue, cause=death)
                jobs.note_death(session, self.id, death)
            slots.retire(session, [self.id], "crash" if crashed else None)
        self.samples.clear()

    def _death_for_memory(self) -> str | None:
        if self.process.returncode != -signal.SIGKILL or not self.samples:
            return None
        held = max(size for size, _ in self.samples)
        last_seen = f"It was last seen holding {memory.in_words(held)}."
        if memory.kills() > self.samples[0][1]:
            return f"The system killed it for lack of memory. {last_seen}"
        if held > min(settings().slot_megabytes * MEGABYTE, memory.limit() / 2):
            return f"It was killed, most likely for lack of memory. {last_seen}"
        return None


def _relay(slot_id: str, lines: Iterable[str]) -> None:
    """Native libraries and plug-ins print plain text, which must not break the log's form."""
    for line in lines:
        if line.startswith('{"'):
            with suppress(OSError):  # A slot would block for ever if nothing read its output.
                sys.stderr.write(line)
        elif line.strip() and not any(greeting in line for greeting in TENSORFLOW_GREETINGS):
            log.warning("slot printed", slot=slot_id, text=line.rstrip())
