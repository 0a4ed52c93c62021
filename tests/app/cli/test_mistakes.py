"""Mistakes that need no service are found before one is started."""

from pathlib import Path

import pytest

from tests.support.service import free_port


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run nothing.csv", "'nothing.csv' is not a file"),
        ("run irs", "Did you mean 'iris'?"),
        ("run data.cvs", "Did you mean 'data.csv'?"),
        ("run iris --target species", "--target: It says how to read a file"),
        ("run data.csv --test-file nothing.csv", "nothing.csv: There is no such file"),
        ("run data.csv --column-type zip", "Write COLUMN=TYPE"),
        ("run data.csv --config nothing.json", "nothing.json: No such file"),
        ("run data.csv --config broken.json", "Not JSON at line 2, column 1"),
        ("run data.csv --config list.json", "one JSON object"),
        ("run data.csv --config data.csv", "neither a JSON object nor a TFNE file"),
        ("run data.csv --config state.json", "Give it to --state"),
        ("run data.csv --seconds 0", "--seconds"),
        ("run data.csv --out model.h5", "must end in .keras"),
        ("run data.csv --out data.csv", "must end in .keras"),
        ("run data.csv --out model.keras --format onnx", "must end in .onnx"),
        ("run data.csv --out nowhere/model.keras", "Cannot write in"),
        ("run data.csv --out model.keras --detach", "neatwork watch"),
        ("predict last nothing.csv", "nothing.csv: There is no such file"),
        ("predict last data.csv --out data.csv", "is an input"),
        ("predict last data.csv --out answers.xlsx", "must end in .csv or .json"),
    ],
)
def test_a_mistake_is_named_and_nothing_starts(neatwork, home, command, message):
    files = {"data.csv": "a,b\n1,2\n", "broken.json": '{"seed": 1,\n}', "list.json": "[]"}
    files["state.json"] = '{"type": "CoDeepNEAT"}'
    for name, text in files.items():
        Path(name).write_text(text)
    outcome = neatwork(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not home.exists()
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_an_address_needs_its_scheme(neatwork, monkeypatch):
    monkeypatch.setenv("NEATWORK_URL", "127.0.0.1:8000")
    outcome = neatwork("jobs")
    assert outcome.code == 2
    assert "NEATWORK_URL" in outcome.err


def test_a_service_that_is_not_there_is_reported_without_retrying(neatwork, monkeypatch):
    monkeypatch.setenv("NEATWORK_URL", f"http://127.0.0.1:{free_port()}")
    for command in (["jobs"], ["run", "iris"]):
        outcome = neatwork(*command)
        assert outcome.code == 6
        assert "No answer from the service" in outcome.err
        assert "Waiting" not in outcome.err and "Trying again" not in outcome.err
