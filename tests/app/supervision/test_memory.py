import mmap
import signal
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from app.settings import MEGABYTE
from app.supervision import memory
from app.supervision.process import SlotProcess
from workers.lease import describe

VERSIONS = {
    "0::/pod/worker": {
        "pod/memory.max": "{limit}",
        "pod/memory.stat": "anon {used}\nfile 999999999",
        "pod/worker/memory.max": "max",
        "pod/worker/memory.events": "oom 7\noom_kill 2",
    },
    "4:memory:/seen/only/by/the/host\n0::/": {
        "memory/memory.limit_in_bytes": "{limit}",
        "memory/memory.stat": "total_cache 999999999\ntotal_rss {used}",
        "memory/memory.oom_control": "under_oom 0\noom_kill 2",
    },
}


@pytest.fixture(params=VERSIONS, ids=["v2", "v1"])
def cgroup(request, tmp_path, monkeypatch):
    """Plain files in the kernel's forms."""
    for name, text in (VERSIONS[request.param] | {"membership": request.param}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.format(limit=500 * MEGABYTE, used=400 * MEGABYTE) + "\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    memory._groups.cache_clear()
    yield
    memory._groups.cache_clear()


def death(megabytes, kills_before, code=-signal.SIGKILL):
    slot = SlotProcess("train")
    slot.process = SimpleNamespace(returncode=code)
    slot.samples = deque([(megabytes * MEGABYTE, kills_before), (0, 2)])
    return slot._death_for_memory()


def test_a_cgroups_limit_counts_and_its_page_cache_does_not(cgroup):
    assert (memory.limit(), memory.available(), memory.kills()) == (500 * MEGABYTE, 100 * MEGABYTE, 2)


def test_a_death_is_put_down_to_memory_only_with_a_sign_of_that(cgroup, home):
    assert "system killed it for lack of memory. It was last seen holding 90 MB of the 500 MB" in death(90, 1)
    assert "most likely for lack of memory" in death(450, 2)
    assert death(90, 2) is None
    assert death(450, 1, -signal.SIGSEGV) is None


def test_a_mapped_file_is_no_growth(tmp_path):
    size = 64 * MEGABYTE
    (tmp_path / "data").write_bytes(bytes(size))
    before = memory.held()
    with (tmp_path / "data").open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        assert not any(mapped[:: mmap.PAGESIZE])
        assert memory.held() - before < size / 4
        copy = mapped[:]
        assert memory.held() - before > len(copy) * 3 / 4


def test_a_refused_allocation_is_described_with_the_numbers(cgroup):
    import tensorflow as tf

    with pytest.raises(MemoryError) as refused:
        np.empty(2**60, "uint8")
    exhausted = tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor with shape[9,9]")
    for error, asked in ((refused.value, "1.00 EiB"), (exhausted, "shape[9,9]")):
        assert describe(error).startswith("It ran out of memory while its process held")
        assert "of the 500 MB" in describe(error) and asked in describe(error)
    assert "memory" not in describe(ValueError("Bad shape."))
