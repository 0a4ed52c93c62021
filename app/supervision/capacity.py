"""What this machine can train on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from joblib import cpu_count

NO_GPU = "-1"
COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"


def training_devices(wanted: int | None) -> list[str]:
    """CUDA_VISIBLE_DEVICES for each training slot. A GPU gets one slot, and further slots get none."""
    gpus = [] if wanted == 0 else _gpus()
    if wanted is None:
        wanted = len(gpus) or cpu_count()  # joblib's count follows cgroup quotas and CPU affinity.
    return (gpus + [NO_GPU] * wanted)[:wanted]


def _gpus() -> list[str]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    # Asking TensorFlow takes seconds, so machines without NVIDIA's driver are spared it.
    if visible in ("", NO_GPU) or not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return []
    probe = subprocess.run([sys.executable, "-P", "-c", COUNT_GPUS], capture_output=True, text=True)
    count = int(probe.stdout.split()[-1]) if probe.returncode == 0 else 0
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]
