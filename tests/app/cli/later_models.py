"""A second, worse model for a job of a running service. A real search gives one only by chance."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing, contextmanager

from app.store.tables import new_id


@contextmanager
def a_later_model(service, job, result=None, description=None):
    """A copy of the current model, told apart by its test score, its file's comment and capital labels."""
    later, folder = new_id(), service.home / "storage/jobs" / job["id"] / "models"
    (folder / later).mkdir()
    with zipfile.ZipFile(shutil.copy(folder / job["model_id"] / "model.keras", folder / later), "a") as file:
        file.comment = b"later"
    own = service.call("GET", f"/v1/jobs/{job['id']}/model/description") | (description or {})
    own["labels"] = own["profile"]["labels"] = [label.upper() for label in own["labels"]]
    scores = job["result"] | {"test": 0.123} | (result or {})
    with closing(sqlite3.connect(service.home / "neatwork.db", timeout=60, isolation_level=None)) as database:
        database.execute(
            "INSERT INTO models (id, job_id, candidate, description, result, created_at)"
            " SELECT ?, job_id, candidate, ?, ?, created_at + 1 FROM models WHERE id = ?",
            (later, json.dumps(own), json.dumps(scores), job["model_id"]),
        )
        try:
            yield later
        finally:
            database.execute("DELETE FROM models WHERE id = ?", (later,))
