"""Messages to workers, where there is a broker. One only says that there is work; SQL says what it is."""

import ssl
import threading
from contextlib import suppress
from functools import cache
from queue import Full, Queue
from urllib.parse import urlsplit

import structlog
from celery import Celery

from app.errors import Unavailable
from app.settings import settings

WORK = "neatwork.work"
MOST_WAITING = 100
log = structlog.get_logger(__name__)


def in_use() -> bool:
    """Without a broker, idle slots watch the tasks table. A sqlite: URL asks for that too."""
    url = settings().broker_url
    return bool(url) and not url.startswith("sqlite:")


def make_celery() -> Celery:
    celery = Celery("neatwork", broker=settings().broker_url, set_as_current=False, fixups=[])
    celery.conf.update(
        task_ignore_result=True,
        accept_content=["json"],
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # Without the next three, publishing to a frozen Redis hangs for over a minute.
        task_publish_retry=False,
        broker_connection_timeout=1,
        broker_transport_options={"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 1},
    )
    if urlsplit(settings().broker_url).scheme == "rediss":
        # Left alone, kombu checks nothing. A URL's ssl_ options replace these, and redis-py then checks both.
        celery.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    # Celery would make a default application, which runs any celeryconfig.py in the working folder.
    celery.set_default()
    return celery


@cache
def _celery() -> Celery:
    return make_celery()


class Outbox:
    """Sends from a thread of its own, so that a frozen broker holds up no request and no task."""

    def __init__(self) -> None:
        self.waiting: Queue[tuple[Celery, str, list[int]]] = Queue(MOST_WAITING)
        threading.Thread(target=self._send, daemon=True).start()

    def _send(self) -> None:
        while True:
            celery, queue, task_ids = self.waiting.get()
            try:
                for task_id in task_ids:
                    celery.send_task(WORK, args=[task_id], queue=queue)
            except Exception as error:
                log.warning("broker unreachable", error=_cause(error))


@cache
def _outbox() -> Outbox:
    return Outbox()


def announce(queue: str, task_ids: list[int]) -> None:
    """Call after the commit. A message that is dropped loses nothing: the reconciler sends another."""
    if task_ids and in_use():
        with suppress(Full):
            _outbox().waiting.put_nowait((_celery(), queue, task_ids))


def check() -> None:
    try:
        with _celery().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0).channel()
    except Exception as error:
        raise Unavailable(_cause(error)) from error


def _cause(error: BaseException | None) -> str:
    """An error's own text may quote the URL."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"The broker's certificate was refused: {error.verify_message.rstrip('.')}. "
                "To trust a CA of your own, add ?ssl_ca_certs=FILE to NEATWORK_BROKER_URL."
            )
        error = error.__cause__ or error.__context__
    return "The broker is out of reach."
