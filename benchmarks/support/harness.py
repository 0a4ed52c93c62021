"""What the benchmarks share."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from tests.support import servers
from tests.support.service import Service

ENDLESS = {
    "dataset": "digits",
    "strategy": "classic",
    "training": {"epochs": 100_000},
    "budget": {"generations": 1},
}


@contextmanager
def running(workers: int = 2, *, clustered: bool = False) -> Iterator[Service]:
    """A service on a new home folder: embedded, or on PostgreSQL and Redis."""
    with ExitStack() as stack:
        home, environment = stack.enter_context(tempfile.TemporaryDirectory()), {}
        if clustered:
            postgres, redis = stack.enter_context(servers.Postgres()), stack.enter_context(servers.Redis())
            environment = servers.cluster_environment(postgres, redis)
        yield stack.enter_context(Service(home, workers, environment | {"NEATWORK_PRETRAINED": "all"}))


def timed(action: Callable[..., object], *arguments: object, **options: object) -> float:
    """In seconds."""
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
