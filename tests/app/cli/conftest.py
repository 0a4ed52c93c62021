from functools import partial

import pytest

from tests.support.commands import run_here


@pytest.fixture
def neatwork(home, tmp_path, monkeypatch, capsys):
    """The command, in an empty working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return partial(run_here, capsys)
