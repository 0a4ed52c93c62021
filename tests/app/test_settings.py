import re
from pathlib import Path

import pytest

from app.errors import Invalid
from app.settings import Settings, settings


def test_the_manual_lists_every_setting_with_its_default():
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text().partition("## Settings")[2]
    listed = {
        name.lower(): default for name, default in re.findall(r"\| `NEATWORK_(\w+)` \| (.*?) \|", manual)
    }
    assert set(listed) == set(Settings.model_fields)
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | float):
            assert float(listed[name]) == field.default, name


def test_a_bad_value_names_its_variable(home, monkeypatch):
    monkeypatch.setenv("NEATWORK_LEASE_SECONDS", "soon")
    with pytest.raises(Invalid, match="NEATWORK_LEASE_SECONDS"):
        settings()


def test_the_first_start_makes_a_key_that_only_its_user_can_read(home, monkeypatch):
    monkeypatch.delenv("NEATWORK_API_KEY")
    assert Settings().operator_key() == Settings().operator_key() == (home / "api_key").read_text()
    assert (home / "api_key").stat().st_mode & 0o777 == 0o600
