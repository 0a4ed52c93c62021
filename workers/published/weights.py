"""A published network's files: in the operator's folder, or else copied once from Hugging Face to storage."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from app.datasets.profile import Array
from app.errors import Unavailable
from app.modules.published import CATALOG
from app.settings import settings
from app.store import files

Weights = dict[str, Array]
Progress = Callable[[int, int], None]
"""It is told a file's bytes so far, and in all."""


class Unobtainable(Unavailable):
    pass


def load(name: str) -> tuple[dict[str, Any], Weights]:
    """The publisher's config and weights."""
    return json.loads(path(name, "config.json").read_bytes()), load_file(path(name, "model.safetensors"))


def path(name: str, file: str) -> Path:
    if folder := settings().pretrained_folder:
        return folder / CATALOG[name].repository / file
    return files.local(_key(name, file))


def missing(name: str) -> list[str]:
    if settings().pretrained_folder:
        return [file for file in CATALOG[name].files if not path(name, file).is_file()]
    return [file for file in CATALOG[name].files if not files.exists(_key(name, file))]


def fetch(name: str, progress: Progress) -> None:
    for file in missing(name):
        if settings().pretrained_folder:
            raise Unobtainable(f"NEATWORK_PRETRAINED_FOLDER lacks {CATALOG[name].repository}/{file}")
        with (
            tempfile.TemporaryDirectory() as folder,
            _download(name, file, folder, progress).open("rb") as source,
        ):
            files.put(_key(name, file), source)


def _key(name: str, file: str) -> str:
    return f"pretrained/{name}/{CATALOG[name].revision}/{file}"


def _download(name: str, file: str, folder: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporting(tqdm):
        def __init__(self, **given: Any) -> None:
            super().__init__(total=given.get("total"), mininterval=0.5, leave=False)

        def display(self, *_: object, **__: object) -> None:
            progress(self.n, self.total or 0)

    repository, revision = CATALOG[name].repository, CATALOG[name].revision
    try:
        return Path(
            hf_hub_download(
                repository, file, revision=revision, cache_dir=folder, token=False, tqdm_class=Reporting
            )
        )
    except Exception as error:  # The client, its HTTP library and the system each have errors of their own.
        raise Unobtainable(f"Hugging Face did not serve {repository} ({type(error).__name__})") from error
