"""A user's settings for their own Keras and Celery programs, which must not reach ours."""

import os
from contextlib import suppress
from pathlib import Path

from wrapt import register_post_import_hook

from app import keras_internals

FOREIGN = ("KERAS_", "TF_USE_LEGACY_KERAS", "CELERY_", "KOMBU_")
USERS_KERAS_HOME = "_NEATWORK_KERAS_HOME"


def isolate() -> None:
    """For a process of ours and its children, before it imports either library. Never for a user's."""
    if (folder := os.environ.get("KERAS_HOME")) != os.devnull:
        os.environ[USERS_KERAS_HOME] = folder or "~/.keras"
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        del os.environ[name]
    # Keras reads keras.json from its home. In this one it finds none, and can write none.
    os.environ.update(KERAS_BACKEND="tensorflow", KERAS_HOME=os.devnull)
    register_post_import_hook(lambda _: _restore_downloads(), "keras")


def _restore_downloads() -> None:
    """The user's Keras folder still holds the data sets, and any plug-in's weights, that Keras downloads."""
    folder = Path(os.environ.get(USERS_KERAS_HOME, "~/.keras")).expanduser()
    with suppress(OSError):  # Keras has a fallback for a folder that it cannot write.
        folder.mkdir(parents=True, exist_ok=True)
    keras_internals.download_into(folder)
