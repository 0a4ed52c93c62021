"""Calling `workers.local`, which runs downloaded models, in one helper process.

So TensorFlow's greetings, threads and settings stay out of the caller's process.
"""

import atexit
import json
import os
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import Any

from neatwork import installation
from neatwork.connection.api import encoded
from neatwork.errors import Unavailable, error_for


class _Helper:
    """It ends when its standard input closes, however this process ends."""

    def __init__(self) -> None:
        purpose = "Running a model here, or reading a file to predict,"
        command = installation.command("workers.local", purpose, "Give a DataFrame to its job's `predict`")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, start_new_session=True
        )

    def exchange(self, request: str) -> Any:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(request.encode() + b"\n")
            self.process.stdin.flush()
        if reply := self.process.stdout.readline():
            return json.loads(reply)
        self._log.seek(0)
        last_lines = "\n".join(self._log.read().decode(errors="replace").splitlines()[-3:])
        raise Unavailable(
            f"The process that runs models ended with code {self.process.wait()}:\n{last_lines}"
        )

    def stop(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self._log, self.process:
            pass


_helpers: dict[int, _Helper] = {}
"""By process id, since a forked child must not speak into its parent's pipes."""
_lock = threading.Lock()


def call(function: str, **arguments: Any) -> Any:
    request = encoded({"function": function, "arguments": arguments})
    with _lock:
        if not (helper := _helpers.get(os.getpid())) or helper.process.poll() is not None:
            _stop()
            helper = _helpers[os.getpid()] = _Helper()
        try:
            reply = helper.exchange(request)
        except BaseException:  # After Ctrl-C, the next call would get this one's reply.
            _stop()
            raise
    if "error" in reply:
        raise error_for(**reply["error"])
    return reply["result"]


@atexit.register
def _stop() -> None:
    if helper := _helpers.pop(os.getpid(), None):
        helper.stop()
