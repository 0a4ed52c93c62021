"""A user's settings for their own Keras and Celery programs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import redis

from tests.support import servers
from tests.support.commands import TINY_SEARCH
from tests.support.service import Service, clean_environment, free_port

KERAS_JSON = json.dumps(
    {"backend": "torch", "floatx": "float16", "epsilon": 0.5, "image_data_format": "channels_first"}
)
REQUEST = TINY_SEARCH | {
    "dataset": "digits_8x8",
    "seed": 1,
    "budget": {"candidates": 2},
    "training": {"epochs": 1, "batch_size": 64},
    "modules": {"Conv2DMaxPool2DDropout": {"filters": 4}},
}


@pytest.fixture
def foreign(tmp_path, monkeypatch):
    (tmp_path / "keras.json").write_text(KERAS_JSON)
    (tmp_path / "celeryconfig.py").write_text("open('celeryconfig was run', 'w')")
    monkeypatch.chdir(tmp_path)
    nowhere = f"redis://127.0.0.1:{free_port()}/0"
    return {
        "KERAS_HOME": str(tmp_path),
        "KERAS_BACKEND": "jax",
        "KERAS_NNX_ENABLED": "true",
        "TF_USE_LEGACY_KERAS": "1",
        "CELERY_CONFIG_MODULE": "celeryconfig",
        "CELERY_LOADER": "default",
        **{f"CELERY_{name}": nowhere for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL")},
        "CELERY_RESULT_BACKEND": "no-such-backend://",
    }


@pytest.mark.skipif(not servers.INSTALLED, reason="needs Debian's redis-server")
def test_they_change_no_job_broker_or_loaded_model_and_stay_as_they_are(embedded, foreign, tmp_path):
    expected = embedded.submit(REQUEST)
    with servers.Redis() as broker, redis.from_url(broker.url) as client:
        # The home folder's name has what URLs and patterns give a meaning.
        home = tmp_path / "c# 100%25? [a]"
        with Service(home, 1, foreign | {"NEATWORK_BROKER_URL": broker.url}) as service:
            job = service.run(REQUEST)
            assert job["status"] == embedded.wait(expected)["status"] == "succeeded"
            assert service.outcome(job["id"]) == embedded.outcome(expected)
            Path("model.keras").write_bytes(service.http.get(f"/v1/jobs/{job['id']}/model").content)
        assert {"cmdstat_lpush", "cmdstat_brpop"} <= set(client.info("commandstats"))

    inputs = (np.eye(8).reshape(1, 8, 8, 1) * 16).tolist()
    served = embedded.call("POST", f"/v1/jobs/{expected}/predict", json={"inputs": inputs})
    program = f"""
import os, sys
before = dict(os.environ)
import neatwork, numpy
print(numpy.asarray(neatwork.load("model.keras").predict_proba(numpy.array({inputs}))).tolist())
assert before.items() <= os.environ.items() and "keras" not in sys.modules
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=clean_environment() | foreign)
    assert json.loads(output)[0] == pytest.approx(served["probabilities"][0], abs=1e-5)
    assert not (tmp_path / "celeryconfig was run").exists()
    assert (tmp_path / "keras.json").read_text() == KERAS_JSON


def test_keras_keeps_its_downloads_in_the_users_folder(foreign, tmp_path):
    """Also in the child of a process that has set the folder aside."""
    child = "import workers; from app.keras_internals import datasets_folder as f; print(f())"
    parent = f"import workers, subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    output = subprocess.check_output([sys.executable, "-c", parent], env=clean_environment() | foreign)
    assert output.decode().strip() == str(tmp_path / "datasets")
