import pytest

import neatwork
from tests.support.service import KEY


@pytest.fixture(scope="session")
def client(embedded):
    with neatwork.Client(embedded.url, KEY) as connected:
        yield connected
