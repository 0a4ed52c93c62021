import pytest

from app.modules import plugins
from tests.support.tfne import EXAMPLES


@pytest.fixture
def discover(home):
    plugins.discover.cache_clear()
    yield plugins.discover
    plugins.discover.cache_clear()


def test_an_entry_point_is_found(discover, tmp_path, monkeypatch):
    (metadata := tmp_path / "noisy-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: noisy\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[neatwork.module_types]\nnoisy = noisy_dense:NoisyDense\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    assert list(discover()) == ["NoisyDense"]


def test_broken_plug_ins_leave_the_others_loaded(discover, tmp_path, monkeypatch):
    (tmp_path / "quits.py").write_text("raise SystemExit(1)")
    paths = [
        "no_such_package",
        tmp_path / "quits.py",
        "app.modules.dense_dropout",
        EXAMPLES / "noisy_dense.py",
    ]
    monkeypatch.setenv("NEATWORK_MODULE_TYPES", ", ".join(map(str, paths)))
    assert list(discover()) == ["NoisyDense"]
