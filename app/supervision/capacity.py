"""What this machine can train on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import structlog
from joblib import cpu_count

NO_GPU = "-1"
COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
log = structlog.get_logger(__name__)


def training_devices(wanted: int | None) -> list[str]:
    """CUDA_VISIBLE_DEVICES for each training slot. A GPU gets one slot, and further slots get none."""
    gpus = [] if wanted == 0 else _gpus()
    if wanted is None:
        wanted = max(len(gpus), cpu_count())  # joblib's count follows cgroup quotas and CPU affinity.
    return (gpus + [NO_GPU] * wanted)[:wanted]


def _gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    # Asking TensorFlow takes seconds, so machines without NVIDIA's driver are spared it.
    if visible in ("", NO_GPU) or not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return []
    probe = subprocess.run([sys.executable, "-P", "-c", COUNT_GPUS], capture_output=True, text=True)
    count = int(probe.stdout.split()[-1]) if probe.returncode == 0 else 0
    if not count:
        log.warning(
            "training on the CPU",
            hint="This machine has NVIDIA's driver, but TensorFlow finds no GPU. Install Neatwork with "
            '`pip install ".[gpu]"`, or set CUDA_VISIBLE_DEVICES to an empty value to use none.',
        )
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]
