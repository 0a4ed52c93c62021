from functools import partial

import pytest

from tests.support.tables import read_table


@pytest.fixture
def read(tmp_path, home):
    return partial(read_table, tmp_path)
