"""The commands that run the service. Every `neatwork` call imports this file, so they import on use."""

import signal
import socket
import sys
import threading
from enum import StrEnum
from typing import Annotated

import typer

from app.errors import Invalid, Unavailable
from neatwork import installation

commands = typer.Typer()


class Queue(StrEnum):
    train = "train"
    control = "control"
    serve = "serve"


Workers = Annotated[
    int | None,
    typer.Option(min=0, help="Training slots. The default is one per core, and each GPU goes to one."),
]
Queues = Annotated[
    list[Queue] | None, typer.Option("--queue", help="Run only this queue's slots. May be repeated.")
]


def _prepare() -> None:
    from app import logs
    from app.settings import settings
    from app.store import files, schema, upkeep

    logs.configure()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    settings().make_home()
    schema.migrate()
    files.prepare()
    upkeep.start()


def _listen(host: str, port: int) -> tuple[socket.socket, str]:
    ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return listener, f"http://{f'[{name}]' if ipv6 else name}:{listener.getsockname()[1]}"


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    workers: Workers = None,
    queues: Queues = None,
    link: Annotated[bool, typer.Option(help="Print a one-time sign-in link for the dashboard.")] = True,
) -> None:
    """Migrate the database, then run the API and the workers. With --workers 0, the API alone."""
    installation.check_system()
    from app.settings import settings
    from app.supervision import supervisor
    from neatwork.connection import discovery

    listener, url = _listen(host, port)
    _prepare()
    settings().operator_key()
    slots = [] if workers == 0 and not queues else supervisor.plan(workers, queues or list(Queue))
    with (
        supervisor.supervising(slots),
        discovery.announcing(settings(), listener, [slot.queue for slot in slots]),
    ):
        import uvicorn

        from app.api import sign_in
        from app.main import app

        key = "NEATWORK_API_KEY" if settings().api_key else settings().home / "api_key"
        print(f"Neatwork is at {url}\nIts API key is in {key}", flush=True)
        if link:
            print(f"Open the dashboard with this link, which works once: {sign_in.link(url)}", flush=True)
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


@commands.command()
def worker(workers: Workers = None, queues: Queues = None) -> None:
    """Run workers only, for a cluster."""
    installation.check_system()
    from app.supervision import supervisor

    _prepare()
    if not (slots := supervisor.plan(workers, queues or list(Queue))):
        raise Invalid("With 0 training slots and only the train queue, there is nothing to run.", "--workers")
    with supervisor.supervising(slots):
        threading.Event().wait()


@commands.command()
def migrate() -> None:
    """Bring the database to this release's schema."""
    from app.store import schema

    print(f"The database has schema {schema.migrate()}.")


@commands.command()
def health() -> None:
    """Succeed if a slot on this machine has a fresh heartbeat in the database."""
    from app.store import slots
    from app.store.database import or_unavailable, reading

    with or_unavailable(), reading() as session:
        if not (count := slots.count_here(session)):
            raise Unavailable("No slot on this machine has a fresh heartbeat.")
    print(f"Slots alive on this machine: {count}")
