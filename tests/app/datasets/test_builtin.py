import io
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from keras.src.backend import config
from keras.src.utils import file_utils

from app.datasets import builtin
from app.errors import Unavailable


@pytest.fixture
def keras_home(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "_KERAS_DIR", str(tmp_path))
    return tmp_path


def test_slots_that_load_together_make_one_download(keras_home, monkeypatch):
    images, labels, requests = np.ones((2, 28, 28), "uint8"), np.arange(2), []
    np.savez(archive := io.BytesIO(), x_train=images, y_train=labels, x_test=images, y_test=labels)

    class Slow(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            time.sleep(0.3)
            self.wfile.write(archive.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server, ThreadPoolExecutor(3) as pool:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/mnist.npz"
        monkeypatch.setattr(file_utils, "urlretrieve", lambda _, to, __: urllib.request.urlretrieve(url, to))
        monkeypatch.setattr(
            file_utils, "validate_file", lambda path, *_, **__: Path(path).read_bytes() == archive.getvalue()
        )
        loaded = list(pool.map(builtin.load, ["mnist"] * 3))
        server.shutdown()
    assert [len(data.arrays["x"]) for data in loaded] == [4, 4, 4]
    assert len(requests) == 1


@pytest.mark.parametrize("name", builtin.DOWNLOADS)
def test_the_advice_for_offline_use_names_where_keras_looks(keras_home, monkeypatch, name):
    wanted = []

    def offline(_, target, __):
        wanted.append(Path(target))
        raise OSError("No network")

    monkeypatch.setattr(file_utils, "urlretrieve", offline)
    with pytest.raises(Unavailable) as refusal:
        builtin.load(name)
    advised = Path(str(refusal.value).rpartition(" on the worker")[0].rpartition(" to ")[2])
    assert advised.parent == keras_home / "datasets" and wanted[0].is_relative_to(advised)


def test_a_read_only_copy_needs_no_lock(keras_home, monkeypatch):
    (folder := keras_home / "datasets").mkdir(exist_ok=True)
    images, labels = np.ones((2, 28, 28), "uint8"), np.arange(2)
    np.savez(folder / "mnist.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    monkeypatch.setattr(file_utils, "validate_file", lambda *_, **__: True)
    # Permissions do not bind root, which runs the tests in CI.
    monkeypatch.setattr(builtin, "os", SimpleNamespace(W_OK=None, access=lambda *_: False))
    monkeypatch.setattr(builtin, "FileLock", Mock(side_effect=PermissionError))
    assert len(builtin.load("mnist").arrays["x"]) == 4
