import pytest

from app.settings import settings
from tests.support.service import free_port


@pytest.mark.parametrize(
    ("url", "lacking"),
    [("", "No worker"), ("sqlite:///broker.db", "No worker"), ("redis://127.0.0.1:{port}/0", "The broker")],
)
def test_readiness_asks_for_a_broker_only_where_there_is_one(api, monkeypatch, url, lacking):
    monkeypatch.setattr(settings(), "broker_url", url.format(port=free_port()))
    reply = api.get("/readyz")
    assert reply.status_code == 503
    assert reply.json()["detail"].startswith(lacking)
