import numpy as np
import pytest

from app.datasets import npz
from app.datasets.compact import CompactTable, narrowest

INDICES = [
    slice(None),
    slice(3, 40, 7),
    5,
    np.array([49, 0, 0, 17]),
    np.arange(50) % 3 == 0,
    np.zeros(0, int),
]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 255], "uint8"),
        ([-1, 100], "int8"),
        ([-1, 3000], "int16"),
        ([0.5, np.nan, 2048], "float16"),
        ([2**24 + 1, 0], "int32"),
        ([2049, np.nan], "float32"),
        ([2**24 + 1, np.nan], "float64"),
        ([0.1, 1e300], "float64"),
    ],
)
def test_a_column_takes_the_narrowest_type_that_loses_nothing(values, dtype):
    found = narrowest(np.array(values, "float64"))
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, values)


def stored(tmp_path, x):
    """Release 0.1 wrote arrays in their own layout."""
    path, arrays = tmp_path / "data.npz", {"x": x, "y": np.arange(len(x))}
    npz.save(path, arrays) if isinstance(x, CompactTable) else np.savez(path, **arrays)
    return npz.load(lambda: path.open("rb"))["x"]


@pytest.mark.parametrize("rows", INDICES, ids=range(len(INDICES)))
@pytest.mark.parametrize("form", ["by row", "by column", "compact"])
def test_stored_inputs_read_like_the_matrix(tmp_path, monkeypatch, rows, form):
    monkeypatch.setattr(npz, "WINDOW_BYTES", 64)
    monkeypatch.setattr(npz, "SMALL_BYTES", 0)
    matrix = np.random.default_rng(0).normal(size=(50, 12)) * 10.0 ** np.arange(12)
    matrix[:, ::2], matrix[7, 2] = matrix[:, ::2].round(), np.nan
    forms = {"by column": np.asfortranarray(matrix), "compact": CompactTable(list(map(narrowest, matrix.T)))}
    x = stored(tmp_path, forms.get(form, matrix))
    assert (len(x), x.shape, x.ndim) == (50, (50, 12), 2)
    np.testing.assert_array_equal(x[rows], matrix[rows], strict=True)
    np.testing.assert_array_equal(x[rows, 2], matrix[rows, 2])
    np.testing.assert_array_equal(x[rows, [11, 2]], matrix[rows][..., [11, 2]])
