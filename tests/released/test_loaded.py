"""`neatwork.load` takes the models of every kind that a release delivered."""

import json
import tarfile
from pathlib import Path

import pytest

import neatwork


@pytest.mark.filterwarnings("ignore::neatwork.InputWarning")
def test_loaded_models_answer_as_their_service_did(home, tmp_path):
    with tarfile.open(Path(__file__).with_name("0001-sqlite.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for each in json.loads((tmp_path / "said.json").read_text())["jobs"]:
        [path] = (tmp_path / "storage/jobs" / each["job"]["id"]).glob("models/*/model.keras")
        predicted = neatwork.load(path).predict(tmp_path / "inputs" / each["file"])
        assert predicted.tolist() == pytest.approx(each["predictions"]["predictions"], abs=1e-3)
    assert not home.exists()
