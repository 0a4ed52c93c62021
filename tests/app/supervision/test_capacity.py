import os
import sys

import pytest
from structlog.testing import capture_logs

from app.supervision import capacity, supervisor


@pytest.fixture
def two_gpus(monkeypatch):
    """Stands in for the driver and for TensorFlow's answer."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(capacity.shutil, "which", lambda name: name)
    monkeypatch.setattr(capacity, "COUNT_GPUS", "print(2)")
    monkeypatch.setattr(capacity, "cpu_count", lambda: 4)


@pytest.mark.parametrize(
    ("wanted", "devices"), [(None, ["0", "1", "-1", "-1"]), (1, ["0"]), (3, ["0", "1", "-1"]), (0, [])]
)
def test_a_gpu_gets_one_slot(two_gpus, wanted, devices):
    assert capacity.training_devices(wanted) == devices


def test_no_gpu_idles_for_want_of_a_core(two_gpus, monkeypatch):
    monkeypatch.setattr(capacity, "cpu_count", lambda: 1)
    assert capacity.training_devices(None) == ["0", "1"]


@pytest.mark.parametrize(("answer", "hinted"), [("print(0)", True), ("exit(1)", True), ("print(1)", False)])
def test_a_driver_that_tensorflow_cannot_use_gets_a_hint(two_gpus, monkeypatch, answer, hinted):
    monkeypatch.setattr(capacity, "COUNT_GPUS", answer)
    with capture_logs() as lines:
        capacity.training_devices(None)
    assert any("[gpu]" in line["hint"] for line in lines) == hinted


def test_only_training_slots_see_the_gpus_that_the_operator_chose(two_gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-7a")
    planned = supervisor.plan(2, ["train", "control"])
    assert [(slot.queue, slot.gpu) for slot in planned] == [
        ("train", "5"),
        ("train", "GPU-7a"),
        ("control", "-1"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_slots_follow_the_cpus_that_the_process_may_use(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert capacity.training_devices(None) == ["-1"]
    finally:
        os.sched_setaffinity(0, allowed)
