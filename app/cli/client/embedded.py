"""The service on this home folder: one that already runs, or one that lives as long as the command."""

import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

from app.cli import discovery
from app.errors import Unavailable
from app.settings import MEGABYTE, settings

SECONDS_TO_START = 120
SECONDS_TO_STOP = 5
LONGEST_LOG = 10 * MEGABYTE


class Embedded:
    local = True

    def __init__(self, queues: Collection[str], workers: int | None) -> None:
        self._queues, self._workers = set(queues), workers
        self._process: subprocess.Popen[bytes] | None = None
        self._service: discovery.LocalService | None = None
        self._log = settings().make_home() / "embedded.log"

    @property
    def temporary(self) -> bool:
        """Whether this command started it."""
        return self._process is not None

    @property
    def training_slots(self) -> int:
        return self._current().queues.count("train")

    def url(self) -> str:
        return self._current().url

    def key(self) -> str:
        return settings().operator_key()

    def require(self, queues: Collection[str]) -> None:
        """From the next request on, use a service that has workers for these queues too."""
        self._queues |= set(queues)

    def advice(self) -> str:
        return f"Its log is {self._log}." if self.temporary else "See the log of `neatwork serve`."

    def _current(self) -> discovery.LocalService:
        """A borrowed service may end with the command that started it. Jobs go on in its successor."""
        if not (self._service and self._service.alive() and self._queues <= set(self._service.queues)):
            self.close()
            self._service = discovery.find(self._queues) or self._start()
        return self._service

    def _start(self) -> discovery.LocalService:
        arguments = [
            "serve",
            "--port=0",
            "--no-link",
            *(f"--queue={queue}" for queue in sorted(self._queues)),
        ]
        if (workers := self._workers if self._queues else 0) is not None:
            arguments.append(f"--workers={workers}")
        overgrown = self._log.exists() and self._log.stat().st_size > LONGEST_LOG
        with self._log.open("wb" if overgrown else "ab") as log:
            self._process = subprocess.Popen(
                # -P keeps the working folder, which may have an `app` of its own, off the import path.
                [sys.executable, "-P", "-m", "app.cli.tether", *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must leave it up, to cancel the job.
            )
        deadline = time.monotonic() + SECONDS_TO_START
        while self._process.poll() is None and time.monotonic() < deadline:
            if service := discovery.find(self._queues):
                return service
            time.sleep(0.05)
        last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-3:])
        raise Unavailable(f"The embedded service did not start. Its log, {self._log}, ends:\n{last_lines}")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=SECONDS_TO_STOP + 1)
            process.kill()
            process.wait()
