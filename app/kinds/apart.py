"""Work on users' files in a process of its own, with a scratch folder. Neither outlives its parent.

The child is started before anything is put in the folder, and removes it once its standard input closes:
a pipe closes however the parent dies.
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import psutil
from pydantic import BaseModel

from app import temporary
from app.errors import Invalid, Problem, TooLarge, Unavailable
from app.settings import MEGABYTE, settings

SECONDS_BETWEEN_LOOKS = 0.05
OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""More than the rows of a piece, which the collector would otherwise walk again and again."""
_STOPPED = "The reader stopped on this file: it is damaged, or too large for the memory."
_PROBLEMS = {each.status: each for each in (Invalid, TooLarge, Unavailable)}


class Died(Invalid):
    """The reader ended without a reply. It may have been killed."""


class _Outcome(BaseModel):
    reply: str = ""
    status: int | None = None
    cause: str = ""
    field: str | None = None


@contextmanager
def temporary_folder_in_use() -> Iterator[None]:
    """Trouble with it is never the user's fault."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise Unavailable(f"The service cannot write to its temporary folder (TMPDIR): {cause}.") from error


@dataclass(frozen=True)
class Child:
    folder: Path
    process: subprocess.Popen[bytes]

    def ask(self, request: BaseModel) -> str:
        """Once. The reply is JSON, and a refusal is raised."""
        with ThreadPoolExecutor(1) as pool:
            try:
                self._watch(line := pool.submit(self._exchange, request))
            except BaseException:
                self.process.kill()
                raise
        if not line.result().endswith(b"\n"):
            raise Died(_STOPPED, "file")
        outcome = _Outcome.model_validate_json(line.result())
        if outcome.status:
            raise _PROBLEMS[outcome.status](outcome.cause, outcome.field)
        return outcome.reply

    def _exchange(self, request: BaseModel) -> bytes:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(request.model_dump_json(exclude_defaults=True).encode() + b"\n")
            self.process.stdin.flush()
        return self.process.stdout.readline()

    def _watch(self, line: Future[bytes]) -> None:
        """Readers refuse what they can tell will not fit. This stops the rest."""
        seconds, megabytes, start = (
            settings().max_reading_seconds,
            settings().reader_megabytes,
            time.monotonic(),
        )
        while not wait([line], min(seconds, SECONDS_BETWEEN_LOOKS)).done:
            if time.monotonic() - start > seconds:
                raise TooLarge(f"Reading took over {seconds:g} seconds (NEATWORK_MAX_READING_SECONDS).")
            if (used := _own_megabytes(self.process.pid)) > megabytes:
                raise TooLarge(
                    f"Reading it was stopped at {used:,.0f} MB of memory, and the limit is {megabytes:,} MB "
                    "(NEATWORK_READER_MEGABYTES).",
                    "file",
                )


def _own_megabytes(pid: int) -> float:
    """Without pages of files, which the system can take back."""
    with suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return float(memory.rss - getattr(memory, "shared", 0)) / MEGABYTE
    return 0


@contextmanager
def child(module: str) -> Iterator[Child]:
    """`module` calls `serve` when it is run."""
    with ExitStack() as stack:
        with temporary_folder_in_use():
            folder = stack.enter_context(temporary.folder())
        # -P keeps an `app` package in the working folder from standing in for ours.
        command = [sys.executable, "-P", "-m", module, str(folder)]
        # In a group of its own, it is left to clear up when the parent's whole group is killed.
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
        try:
            yield Child(folder, process)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            process.kill()
            with suppress(BrokenPipeError), process:  # Closes its pipes, and waits.
                pass


def serve(work: Callable[[Path, bytes], BaseModel]) -> None:
    """The child's side. `work` gets the folder and the request."""
    tempfile.tempdir = os.environ["TMPDIR"] = sys.argv[1]
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    folder, requests = Path(sys.argv[1]), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(folder, requests)).start()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as replies:
        os.dup2(2, 1)  # What a library prints is no reply.
        print(_outcome(work, folder, requests.get()).model_dump_json(), file=replies)


def _listen(folder: Path, requests: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    try:
        # Under another name, no file is added to it while it is emptied.
        shutil.rmtree(folder.rename(f"{folder}-gone"))
    finally:
        os._exit(0)


def _outcome(work: Callable[[Path, bytes], BaseModel], folder: Path, request: bytes) -> _Outcome:
    try:
        with temporary_folder_in_use():
            return _Outcome(reply=work(folder, request).model_dump_json())
    except Problem as error:
        field = error.field or (None if isinstance(error, Unavailable) else "file")
        return _Outcome(status=error.status, cause=error.cause, field=field)
    except MemoryError:
        return _Outcome(status=413, cause="The data does not fit in the service's memory.", field="file")
    except Exception:
        traceback.print_exc()
        return _Outcome(status=422, cause=_STOPPED, field="file")
