"""A downloaded model, which predicts with no service."""

import hashlib
import io
import json
import os
import tempfile
import zipfile
from pathlib import Path

from neatwork import local
from neatwork.downloads import replacing
from neatwork.errors import InvalidInput
from neatwork.predictor import Predictor
from neatwork.replies import Json
from neatwork.words import quoted


class Model(Predictor):
    """A model from `neatwork.load`. It reads raw values as its upload did, and it can be pickled.

    It runs in a helper process, so the first prediction waits some seconds for TensorFlow to start.
    """

    def __init__(self, content: bytes) -> None:
        self._content, self._digest = content, hashlib.sha256(content).hexdigest()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self._description: Json = json.loads(archive.read("neatwork.json"))

    def __repr__(self) -> str:
        own = self.description
        target = f" of {quoted(own['target'])}" if own["target"] else ""
        return f"<Model: {own['task']}{target}, from {own['kind']} data>"

    @property
    def description(self) -> Json:
        """The model's `target`, `labels` and `inputs`, and in `profile` how its data was read."""
        return self._description

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its .keras file."""
        with replacing(Path(path)) as file:
            file.write(self._content)

    def _reply(self, request: Json) -> Json:
        reply: Json | None = local.call("answer", digest=self._digest, request=request)
        if reply is None:
            with tempfile.TemporaryDirectory(prefix="neatwork-") as folder:
                (path := Path(folder, "model.keras")).write_bytes(self._content)
                source = {"path": str(path), "description": self.description}
                reply = local.call("answer", digest=self._digest, request=request, source=source)
        assert reply
        return reply


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a .keras file from `Job.download`, `neatwork run` or the dashboard.

        neatwork.load("model.keras").predict(frame)

    It needs no service, but all of Neatwork must be installed, and not only its client.
    """
    try:
        return Model(Path(path).read_bytes())
    except OSError as error:
        raise InvalidInput(f"{error.strerror}.", str(path)) from error
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InvalidInput(
            "It is not a .keras file that Neatwork made. ONNX and SavedModel files have their own runtimes.",
            str(path),
        ) from error
