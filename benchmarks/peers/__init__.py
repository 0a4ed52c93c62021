"""Running other searchers, each in an environment of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

ENVIRONMENTS = Path(".peers")
REQUIREMENTS = {
    "tfne": ["tfne==0.21.1", "tensorflow==2.15.1"],
    "keras": ["autokeras==3.0.0", "keras-tuner==1.4.8", "tensorflow==2.22.1", "tensorboard"],
    "autogluon": ["autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3", "torch==2.13.0"],
}
SCRIPTS = {
    "TFNE": ("tfne", "run_tfne"),
    "AutoKeras": ("keras", "run_autokeras"),
    "KerasTuner": ("keras", "run_kerastuner"),
    "AutoGluon": ("autogluon", "run_autogluon"),
}


def python_of(environment: str) -> Path:
    """Installed from PyPI on first use. TensorFlow 2.15 needs Python 3.11 or older."""
    folder = ENVIRONMENTS / environment
    python, marker = folder / "bin" / "python", folder / "installed"
    if not marker.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[environment]], check=True)
        marker.touch()
    return python


def run(peer: str, data: Path, **task: object) -> dict:
    """`data` is what the peer's script reads. The peer's clock starts after its imports."""
    environment, script = SCRIPTS[peer]
    command = [python_of(environment), Path(__file__).with_name(f"{script}.py"), data, json.dumps(task)]
    finished = subprocess.run(
        command, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}, capture_output=True, text=True
    )
    if finished.returncode:
        raise RuntimeError(f"{peer} failed:\n{finished.stderr[-3000:]}")
    return json.loads(finished.stdout.splitlines()[-1])
