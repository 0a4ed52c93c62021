"""The service on this home folder: one that already runs, or one that lives as long as its client."""

import atexit
import os
import subprocess
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from neatwork import installation
from neatwork.connection import discovery
from neatwork.errors import Unavailable
from neatwork.paths import create_private
from neatwork.settings import ClientSettings

SECONDS_TO_START = 120
SECONDS_TO_STOP = 5
LONGEST_LOG = 10 * 2**20


class Embedded:
    local = True

    def __init__(self, own: ClientSettings, workers: int | None) -> None:
        self._settings, self._workers, self._queues = own, workers, set[str]()
        self._environment = os.environ | {"NEATWORK_HOME": str(own.home), "NEATWORK_API_KEY": own.api_key}
        self._process: subprocess.Popen[bytes] | None = None
        self._service: discovery.LocalService | None = None
        self._log = own.make_home() / "embedded.log"
        self._lock = threading.Lock()

    @property
    def temporary(self) -> bool:
        """Whether this client started it."""
        return self._process is not None

    @property
    def training_slots(self) -> int:
        return self._current().queues.count("train")

    def url(self) -> str:
        return self._current().url

    def key(self) -> str:
        return self._settings.operator_key()

    def require(self, queues: Collection[str]) -> None:
        """From the next request on, use a service that has workers for these queues too."""
        self._queues |= set(queues)

    def advice(self) -> str:
        return f"Its log is {self._log}." if self.temporary else "See the log of `neatwork serve`."

    def _current(self) -> discovery.LocalService:
        """A borrowed service may end with the client that started it. Jobs go on in its successor."""
        with self._lock:
            if not (self._service and self._service.alive() and self._queues <= set(self._service.queues)):
                self.close()
                self._service = discovery.find(self._settings, self._queues) or self._start()
            return self._service

    def _start(self) -> discovery.LocalService:
        installation.check_system()
        arguments = [
            *installation.command(
                "app.cli.tether", "Starting a service", "Set NEATWORK_URL to a running one"
            ),
            "serve",
            "--port=0",
            "--no-link",
            *(f"--queue={queue}" for queue in sorted(self._queues)),
        ]
        if (workers := self._workers if self._queues else 0) is not None:
            arguments.append(f"--workers={workers}")
        create_private(self._log)
        overgrown = self._log.stat().st_size > LONGEST_LOG
        with self._log.open("wb" if overgrown else "ab") as log:
            self._process = subprocess.Popen(
                arguments,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must leave it up, to cancel the job.
            )
        atexit.register(self.close)
        deadline = time.monotonic() + SECONDS_TO_START
        while self._process.poll() is None and time.monotonic() < deadline:
            if service := discovery.find(self._settings, self._queues):
                return service
            time.sleep(0.05)
        last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-3:])
        raise Unavailable(f"The embedded service did not start. Its log, {self._log}, ends:\n{last_lines}")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            atexit.unregister(self.close)
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=SECONDS_TO_STOP + 1)
            process.kill()
            process.wait()
