"""Feeds our readers seeded mutations of sound files, and counts all but results and clear errors."""

import argparse
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random

from app.errors import Invalid, TooLarge
from benchmarks.support import specimens
from benchmarks.support.harness import print_table
from benchmarks.support.mutations import mutated
from benchmarks.support.specimens import Specimen

READ, REFUSED = "read", "refused"
MOST_CPU_SECONDS = 5
MOST_GROWTH_MEGABYTES = 300
MEMORY_CAP = 4 * 2**30


class Hang(BaseException):
    """No reader catches it."""


@contextmanager
def _cpu_limit() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise Hang

    previous = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def outcome(specimen: Specimen, path: Path, rng: Random | None) -> str:
    """READ, REFUSED, or a finding."""
    before, found = _peak_megabytes(), READ
    try:
        with _cpu_limit():
            specimen.read(path, rng)
    except (Invalid, TooLarge) as error:
        found = (
            REFUSED if error.cause.encode(errors="replace").decode() == error.cause else "An illegible error"
        )
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [each for each in frames if "app" in Path(each.filename).parts] or frames
        return f"{type(error).__name__} in {Path(ours[-1].filename).name}:{ours[-1].lineno}"
    return "A blow-up of memory" if _peak_megabytes() - before > MOST_GROWTH_MEGABYTES else found


def fuzz(reader: str, own: Sequence[Specimen], cases: range, folder: Path) -> Iterator[tuple[int, str]]:
    """A case follows from the reader's name and its number alone. Its file is `case` in the folder."""
    for case in cases:
        specimen = (rng := Random(f"{reader} {case}")).choice(own)
        for old in ("case", "sound"):  # Writing over a file makes ext4 wait for the disk.
            (folder / old).unlink(missing_ok=True)
        with warnings.catch_warnings(action="ignore"):
            (path := folder / "case").write_bytes(mutated(specimen.content, specimen.mutation, rng))
            found = outcome(specimen, path, rng)
        yield case, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="for each reader")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--readers", nargs="+", help="default: all")
    parser.add_argument("--keep", type=Path, help="a folder for the file of each finding's first case")
    arguments, rows, findings = parser.parse_args(), [], Counter[str]()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    cases = range(arguments.first, arguments.first + arguments.cases)
    with tempfile.TemporaryDirectory() as scratch:
        every = specimens.by_reader(folder := arguments.keep or Path(scratch))
        for reader in arguments.readers or every:
            counts = Counter[str]()
            for case, found in fuzz(reader, every[reader], cases, folder):
                counts[found] += 1
                if found not in (READ, REFUSED) and counts[found] == 1:
                    print(f"{reader}, case {case}: {found}", flush=True)
                    (folder / "case").rename(folder / f"{reader} {case}")
            rows.append([reader, len(cases), counts.pop(READ, 0), counts.pop(REFUSED, 0), counts.total()])
            findings += counts
            print(*rows[-1], sep=", ", file=sys.stderr)
    print_table(["Reader", "Cases", "Read", "Refused", "Findings"], rows)
    sys.exit(f"{findings.total()} findings, of {len(findings)} kinds." if findings else 0)
