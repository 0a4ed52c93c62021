"""The commands that run the service."""

import signal
import socket
import sys
import threading
from typing import Annotated

import typer
import uvicorn
from joblib import cpu_count

from app import logs
from app.cli.supervisor import SlotProcess, supervising
from app.errors import Unavailable
from app.settings import settings
from app.store.schema import migrate

commands = typer.Typer()

Workers = Annotated[int | None, typer.Option(min=0, help="Training slots. The default is one per core.")]


def _prepare() -> None:
    logs.configure()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    migrate()


def _slots(workers: int | None) -> list[SlotProcess]:
    training = [SlotProcess("train") for _ in range(cpu_count() if workers is None else workers)]
    return [*training, SlotProcess("control"), SlotProcess("serve")]


@commands.command()
def serve(host: str = "127.0.0.1", port: int = 8000, workers: Workers = None) -> None:
    """Migrate the database, then run the API and the workers. With --workers 0, the API alone."""
    from app.main import app

    _prepare()
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    key = "NEATWORK_API_KEY" if settings().api_key else settings().home / "api_key"
    print(f"Neatwork is at http://{host}:{listener.getsockname()[1]}\nIts API key is in {key}", flush=True)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    with supervising([] if workers == 0 else _slots(workers)):
        uvicorn.Server(config).run([listener])


@commands.command()
def worker(workers: Workers = None) -> None:
    """Run workers only, for a cluster."""
    _prepare()
    with supervising(_slots(workers)):
        threading.Event().wait()
