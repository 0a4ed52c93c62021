"""How much memory a process holds, how much it may, and whether the kernel has killed for it."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from app.settings import MEGABYTE

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def held(pid: int | None = None) -> int:
    """In bytes, without mapped files: the kernel takes those pages back, and processes share them."""
    info = psutil.Process(pid).memory_info()
    return int(info.rss - getattr(info, "shared", 0))


def limit() -> int:
    return min([psutil.virtual_memory().total, *_limits().values()])


def available() -> int:
    left = [most - _counted(group, "memory.stat", "anon", "total_rss") for group, most in _limits().items()]
    return min([psutil.virtual_memory().available, *left])


def kills() -> int:
    """Of processes in this one's cgroup, for lack of memory."""
    files = ("memory.events", "memory.oom_control")
    return sum(_counted(group, file, "oom_kill") for group in _groups()[:1] for file in files)


def in_words(size: int) -> str:
    return f"{size // MEGABYTE:,} MB of the {limit() // MEGABYTE:,} MB that its machine allows"


@cache
def _groups() -> list[Path]:
    """This process's cgroup and those above it, in version 1 or 2. A container may see only the top one."""
    paths = {}
    with suppress(OSError):
        paths = dict(line.split(":", 2)[1:] for line in MEMBERSHIP.read_text().splitlines())
    controller = "memory" if "memory" in paths else ""
    own = Path(paths.get(controller, "/").lstrip("/"))
    return [group for part in (own, *own.parents) if (group := CGROUPS / controller / part).is_dir()]


def _limits() -> dict[Path, int]:
    found = {}
    for group in _groups():
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # Without a limit it reads "max".
                found[group] = int((group / name).read_text())
    return found


def _counted(group: Path, file: str, *names: str) -> int:
    with suppress(OSError):
        counts = dict(line.split() for line in (group / file).read_text().splitlines())
        return sum(int(counts.get(name, 0)) for name in names)
    return 0
