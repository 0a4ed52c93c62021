"""What the commands that call the API are made of."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.cli.client.api import Api

ALL_QUEUES = ("train", "control", "serve")


@contextmanager
def connect(queues: Collection[str] = (), workers: int | None = None) -> Iterator["Api"]:
    """The service at NEATWORK_URL, or else an embedded one with workers for `queues`."""
    from app.cli.client.api import Api
    from app.cli.client.embedded import Embedded
    from app.cli.client.remote import Remote
    from app.settings import settings

    url = settings().url
    service: Remote | Embedded = Remote(url) if url else Embedded(queues, workers)
    with closing(service), closing(Api(service)) as api:
        yield api
