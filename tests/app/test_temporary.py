import os
import tempfile

from app import temporary


def test_only_a_dead_makers_folder_is_swept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in (f"{temporary.PREFIX}abandoned", "unrelated"):
        (tmp_path / name / "inner").mkdir(parents=True)
    with temporary.folder() as own:
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        temporary.sweep()
        assert set(tmp_path.iterdir()) == {own, tmp_path / "unrelated"}
    assert not own.exists()
