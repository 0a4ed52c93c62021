"""The parts of the client that need no service."""

import io
import pickle
import pydoc
import subprocess
import sys
import zipfile
from unittest.mock import Mock

import pytest
from rich.console import Console
from sklearn.base import clone

import neatwork
from app.settings import settings
from neatwork import answers, downloads, paths, progress, waiting
from neatwork.connection.api import encoded


def test_a_client_is_made_without_any_heavy_library(home):
    code = "import sys, neatwork; neatwork.Client(), neatwork.load; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tensorflow", "keras", "sklearn", "pandas", "numpy", "app", "workers"} & set(loaded)


def test_help_shows_the_names_that_are_loaded_on_use():
    manual = pydoc.render_doc(neatwork, renderer=pydoc.plaintext)
    for phrase in (
        "class Client(",
        "class Job(",
        "class NeatworkRegressor(",
        "load(path",
        "explain_rows(self",
    ):
        assert phrase in manual


def test_a_pickle_keeps_the_address_and_not_the_key(home):
    estimator = neatwork.NeatworkClassifier(client=neatwork.Client("https://neatwork.example", "nw_secret"))
    assert b"nw_secret" not in (pickled := pickle.dumps(estimator))
    assert pickle.loads(pickled).client.api.url == "https://neatwork.example"
    assert clone(estimator).client.api.service.key() == "nw_secret"


def test_a_terminal_shows_names_as_text():
    console = Console(file=io.StringIO(), force_terminal=True, width=100, _environ={})
    with progress.Terminal(console).bar() as show:
        show(progress.Step("Searching", 0.5, "[red]a\x1b[2J"))
    assert "50%" in (shown := console.file.getvalue()) and r"[red]a\x1b[2J" in shown


def test_only_a_named_model_file_is_replaced(tmp_path):
    (tmp_path / "model.keras").touch()
    assert downloads.destination(tmp_path, None).free_path() == tmp_path / "model-2.keras"
    assert downloads.destination(tmp_path / "model.keras", None).free_path() == tmp_path / "model.keras"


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
    with paths.as_file(tmp_path) as file:
        assert zipfile.ZipFile(file).namelist() == ["cats/a.png", "dogs/b.png"]


def test_the_home_folders_key_is_only_for_this_machine(home, monkeypatch):
    monkeypatch.delenv("NEATWORK_API_KEY")
    key = settings().operator_key()
    assert neatwork.Client("http://localhost:8000").api.service.key() == key
    with pytest.raises(neatwork.AccessDenied, match="NEATWORK_API_KEY"):
        neatwork.Client("https://neatwork.example")


def test_batches_keep_every_input_in_order_and_stay_small():
    inputs = [[number] * 20_000 for number in range(60)] + list(range(12_000))
    batches = list(answers.in_requests(inputs))
    assert [item for batch in batches for item in batch] == inputs
    assert max(map(len, batches)) <= answers.REQUEST_ROWS
    assert max(len(encoded(batch)) for batch in batches) < 1.01 * answers.REQUEST_BYTES


@pytest.mark.parametrize(("own_service", "told"), [(True, 1), (False, 2)])
def test_a_standstill_is_explained_unless_the_clients_own_workers_are_starting(own_service, told):
    api = Mock(**{"service.temporary": own_service})
    for reason in ("No train worker is running.", None, "No space is left."):
        waiting.tell_why(api, reason)
    assert api.display.warn.call_count == told
    api.display.warn.assert_called_with("No space is left.")
