import csv
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from app.cli.client import downloads, predictions, uploads, views
from app.cli.client.configs import job_request
from app.cli.client.options import Budget, Saving, Search
from app.cli.client.remote import Remote
from app.cli.client.terminal import say
from app.errors import Unauthorized
from app.settings import settings
from tests.support.commands import write_json


def test_options_win_over_the_config_file(tmp_path):
    config = write_json(tmp_path / "job.json", {"seed": 1, "budget": {"seconds": 9, "generations": 2}})
    request = job_request(Search(config=config, seed=0), Budget(seconds=5))
    assert request == {"seed": 0, "budget": {"seconds": 5, "generations": 2}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "job.txt").write_text('{\r\n"name": "Prévision des ventes"}\r\n', encoding)
    assert job_request(Search(config=tmp_path / "job.txt"), Budget())["name"] == "Prévision des ventes"


def test_tfne_files_go_in_their_own_fields(tmp_path):
    (tmp_path / "a.cfg").write_text("[POPULATION]\nbp_pop_size = 3\n")
    (tmp_path / "state.json").write_text('{"best_fitness": NaN}')
    search = Search(
        config=tmp_path / "a.cfg", state=tmp_path / "state.json", genotype=tmp_path / "state.json"
    )
    request = job_request(search, Budget())
    assert request["tfne_config"] == "[POPULATION]\nbp_pop_size = 3\n"
    assert request["tfne_state"] == request["tfne_genotype"] == {"best_fitness": None}


def test_only_a_named_model_file_is_replaced(tmp_path):
    (tmp_path / "model.keras").touch()
    assert downloads.destination(Saving(tmp_path)).free_path() == tmp_path / "model-2.keras"
    assert downloads.destination(Saving(tmp_path / "model.keras")).free_path() == tmp_path / "model.keras"


def test_a_broken_download_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.keras").write_text("old")
    with pytest.raises(ConnectionError), downloads.replacing(path) as file:
        file.write(b"ne")
        raise ConnectionError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_packed_without_hidden_files_or_circles(tmp_path):
    for name in ("dogs/b.png", "cats/a.png", "cats/.DS_Store", ".git/config"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "cats/again").symlink_to(tmp_path)
    with uploads.as_file(tmp_path) as file:
        assert zipfile.ZipFile(file).namelist() == ["cats/a.png", "dogs/b.png"]


def test_the_home_folders_key_is_only_for_this_machine(home, monkeypatch):
    monkeypatch.delenv("NEATWORK_API_KEY")
    key = settings().operator_key()
    assert Remote("http://localhost:8000").key() == key
    with pytest.raises(Unauthorized, match="NEATWORK_API_KEY"):
        Remote("https://neatwork.example").key()


def test_names_cannot_steer_the_terminal(capsys):
    say("[bold]a[/bold] :smile: \x1b[2J\u202e")
    assert capsys.readouterr().out == "[bold]a[/bold] :smile: \\x1b[2J\\u202e\n"


def test_labels_are_not_formulas_in_a_spreadsheet():
    labels = ["=1+1", "-1", 'a,"b"', "<=50K"]
    found = predictions.Predictions(labels, labels, [[0.25] * 4] * 4)
    rows = list(csv.DictReader(io.StringIO(predictions.csv_text(found))))
    assert [row["prediction"] for row in rows] == ["'=1+1", "-1", 'a,"b"', "<=50K"]


def test_a_model_beats_guessing_in_its_metrics_direction():
    assert views.beats_guessing({"metric": "mae", "test": 1, "baseline": 2})
    assert not views.beats_guessing({"metric": "r2", "test": -1, "baseline": 0})
    assert not views.beats_guessing({"metric": "accuracy", "test": 0.9, "baseline": 0.9})


def test_batches_keep_every_input_in_order_and_stay_small():
    inputs = [[number] * 20_000 for number in range(60)] + list(range(12_000))
    batches = list(predictions.batches(inputs))
    assert [item for batch in batches for item in batch] == inputs
    assert max(map(len, batches)) <= predictions.BATCH_ROWS
    assert max(len(json.dumps(batch)) for batch in batches) < 1.01 * predictions.BATCH_BYTES


def test_help_loads_no_heavy_library():
    code = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True)
    assert not {"tensorflow", "numpy", "pandas", "sqlalchemy", "fastapi", "celery"} & set(loaded.split())
