import platform

import pytest

from tests.support.commands import run_here
from tests.support.service import KEY


@pytest.fixture(autouse=True)
def windows(home, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")


@pytest.mark.parametrize("command", ["serve", "worker", "jobs"])
def test_starting_a_service_points_to_wsl(capsys, command):
    outcome = run_here(capsys, command)
    assert outcome.code and "WSL" in outcome.err


def test_the_client_still_uses_a_running_service(embedded, capsys, monkeypatch):
    monkeypatch.setenv("NEATWORK_URL", embedded.url)
    monkeypatch.setenv("NEATWORK_API_KEY", KEY)
    assert isinstance(run_here(capsys, "jobs", "--json").json(), list)
