"""A released model has none of an explanation stored, and gets one on request."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.service import Service


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    home = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0001-sqlite.tar.xz")) as archive:
        archive.extractall(home, filter="data")
    with closing(sqlite3.connect(home / "neatwork.db")) as database:
        database.executescript((home / "database.sql").read_text())
    with Service(home, 1) as service:
        yield service, json.loads((home / "said.json").read_text())


def test_models_of_every_kind_are_explained(old):
    service, said = old
    for each in said["jobs"]:
        route = f"/v1/jobs/{each['job']['id']}"
        result, profile = (
            service.call("GET", route)["result"],
            service.call("GET", f"{route}/model/description")["profile"],
        )
        assert result["importance"] is result["baselines"] is None
        explanation = service.call("GET", f"{route}/model/explanation")
        assert explanation["baselines"]["constant"] == result["baseline"]
        assert (explanation["baselines"]["linear"] is None) == (profile["kind"] == "graph")
        if profile["columns"]:
            names = {column["column"] for column in explanation["importance"]}
            assert names == {column["name"] for column in profile["columns"]}
        if profile["labels"]:
            assert sum(own["rows"] for own in explanation["calibration"]) == result["test_rows"]
        assert any("thresholds" in note for note in explanation["notes"]) == (len(profile["labels"]) == 2)


def test_a_prediction_is_explained_against_gaps(old):
    service, said = old
    row = said["row"]["input"]
    request = {"inputs": [row, dict.fromkeys(row)], "explain": True}
    reply = service.call("POST", f"/v1/jobs/{said['row']['job']}/predict", json=request)
    given, gaps = ([each["effect"] for each in own] for own in reply["contributions"])
    assert any(given) and not any(gaps)
    assert reply["base_values"][0] + sum(given) == pytest.approx(max(reply["probabilities"][0]), abs=1e-5)
