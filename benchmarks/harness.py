"""What the benchmarks share. Run each from the repository's root as `python -m benchmarks.NAME`."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from tests.support import servers
from tests.support.service import Service


@contextmanager
def running(workers: int = 2, *, clustered: bool = False) -> Iterator[Service]:
    """A service on a new home folder: embedded, or on PostgreSQL and Redis."""
    with ExitStack() as stack:
        home, environment = stack.enter_context(tempfile.TemporaryDirectory()), None
        if clustered:
            postgres, redis = stack.enter_context(servers.Postgres()), stack.enter_context(servers.Redis())
            environment = servers.cluster_environment(postgres, redis)
        yield stack.enter_context(Service(home, workers, environment))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
