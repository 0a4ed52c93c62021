"""The example notebook in a real kernel, which starts a service of its own."""

from pathlib import Path

import joblib
import nbformat
from nbclient import NotebookClient
from sklearn.datasets import load_diabetes

from neatwork.connection import discovery
from neatwork.settings import ClientSettings
from tests.support.service import KEY, until

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


class Watching(NotebookClient):
    """A finished notebook has no trace of its progress bars."""

    updates = []

    def process_message(self, message, *others):
        if message["msg_type"] == "update_display_data":
            self.updates.append(message["content"]["data"]["text/html"])
        return super().process_message(message, *others)


def test_the_notebook_runs_and_its_estimator_outlives_its_service(home, tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    [budget] = [cell for cell in notebook.cells if cell.source.startswith("BUDGET = ")]
    budget.source = 'BUDGET = {"candidates": 1}'
    Watching(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.output_type == "stream"]
    assert any("image/png" in output.data for output in outputs)
    assert any("a linear model" in output.data["text/plain"] for output in outputs)
    assert any("<progress value" in update and "Searching" in update for update in Watching.updates)

    until(lambda: discovery.find(ClientSettings.read(), []) is None)
    assert KEY.encode() not in (tmp_path / "regressor.joblib").read_bytes()
    regressor = joblib.load(tmp_path / "regressor.joblib")
    assert regressor.score(*load_diabetes(return_X_y=True, as_frame=True, scaled=False)) > 0.3
    assert regressor.feature_importances_.max() > 0
    assert discovery.find(ClientSettings.read(), []) is None
