import os

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from app import broker
from app.settings import settings
from app.store import database, files
from app.supervision.supervisor import SLOT_ENVIRONMENT
from tests.support import servers
from tests.support.service import KEY, Service

os.environ.update(SLOT_ENVIRONMENT)
hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """This process's settings, pointed at an empty home folder."""
    for name in [name for name in os.environ if name.startswith("NEATWORK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NEATWORK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NEATWORK_API_KEY", KEY)
    monkeypatch.setenv("NEATWORK_PRETRAINED", "none")
    caches = (settings, database.engine, database.writing_engine, files._root, broker._celery)
    for cached in caches:
        cached.cache_clear()
    yield tmp_path / "home"
    for cached in caches:
        cached.cache_clear()


@pytest.fixture
def api(home):
    """The API in this process, with no workers."""
    from app.main import app

    with TestClient(app, headers={"Authorization": f"Bearer {KEY}"}) as client:
        yield client


@pytest.fixture(scope="session")
def postgres():
    if not servers.INSTALLED:
        pytest.skip("needs Debian's postgresql and redis-server")
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    if not servers.program("weed"):
        pytest.skip("needs SeaweedFS's weed, which .ci/run installs from conda-forge")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with servers.S3() as server:
            yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, home, monkeypatch):
    """This process's settings, pointed at an empty database of each kind."""
    if request.param == "postgresql":
        monkeypatch.setenv("NEATWORK_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    yield
    database.engine().dispose()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """One service on SQLite for all tests that leave it running."""
    with Service(tmp_path_factory.mktemp("embedded")) as service:
        yield service


@pytest.fixture(scope="session")
def clustered(tmp_path_factory, postgres):
    """The same on PostgreSQL and Redis."""
    with servers.Redis() as redis:
        environment = servers.cluster_environment(postgres, redis)
        with Service(tmp_path_factory.mktemp("clustered"), environment=environment) as service:
            yield service


@pytest.fixture(params=["embedded", "clustered"])
def service(request):
    return request.getfixturevalue(request.param)
