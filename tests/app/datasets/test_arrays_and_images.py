import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from app.datasets import images
from app.datasets.profile import FREE, TEST, VALIDATION
from app.errors import Invalid, TooLarge
from tests.support.pictures import class_folders, encoded, npz, zipped

Y = np.arange(12) % 2


def noise(*shape, dtype="float32"):
    return (np.random.default_rng(0).random((12, *shape)) * 255).astype(dtype)


@pytest.mark.parametrize(
    ("x", "wanted", "kind"),
    [
        (noise(5), None, "vector"),
        (noise(5), "sequence", "sequence"),
        (noise(30, 3), None, "sequence"),
        (noise(9, 9), "sequence", "sequence"),
        (noise(9, 9, dtype="uint8"), None, "image"),
        (noise(9, 9, 3), None, "image"),
    ],
)
def test_the_kind_follows_from_the_shape_unless_it_is_given(read, x, wanted, kind):
    data, _ = read(npz(x=x, y=Y), kind=wanted)
    assert (data.profile.kind, data.profile.shape, data.profile.labels) == (kind, list(x.shape[1:]), [0, 1])
    np.testing.assert_array_equal(data.arrays["x"], x)


def test_arrays_as_other_libraries_save_them(read):
    x = noise(3, 9, 9)
    data, _ = read(npz(X_train=x, y_train=np.eye(2)[Y], X_test=x[:3], y_test=np.eye(2)[Y[:3]]))
    np.testing.assert_array_equal(data.arrays["x"][:12], x.transpose(0, 2, 3, 1))
    assert data.arrays["y"].tolist() == [*Y, *Y[:3]]
    assert data.arrays["role"].tolist() == [FREE] * 12 + [TEST] * 3


def test_a_test_file_and_rows_without_a_target(read):
    y = np.array(["cat", "dog"] * 5 + ["cat", ""])
    data, report = read(npz(x=noise(4), y=y), npz(x=noise(4)[:2], y=np.array(["dog", "owl"])))
    assert (data.profile.labels, data.profile.test_rows, report.dropped_rows) == (["cat", "dog", "owl"], 2, 1)
    assert any("owl" in note for note in report.notes)


FAULTS = {
    "needs the arrays 'x' and 'y'": npz(a=noise(4), b=Y),
    "same number of rows": npz(x=noise(4), y=Y[1:]),
    "Python objects": npz(x=noise(4), y=Y.astype(object)),
    r"x\[0, 0, 0\] is nan": npz(x=noise(9, 9) * np.nan, y=Y),
    "nothing to learn": npz(x=noise(4), y=Y * 0),
    "damaged": npz(x=noise(4), y=Y)[:-30],
    "not in folders": zipped({"1.png": encoded(Image.new("L", (8, 8)))}),
    "holds no images": zipped({"train.csv": "a,b", "test.csv": "a,b"}),
    "'red/x.jpg' is not a PNG or JPEG": zipped(class_folders() | {"red/x.jpg": "<html>"}),
    "one image": encoded(Image.new("L", (8, 8))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(read, cause):
    with pytest.raises(Invalid, match=cause):
        read(FAULTS[cause])


def test_folders_are_classes_whatever_else_the_zip_holds(read):
    stray = ["__MACOSX/pets/red/._0.png", "pets/.DS_Store", "pets/red/Thumbs.db", "pets/red/._1.png"]
    odd = {
        "pets/red/large.JPG": encoded(Image.new("RGB", (90, 40), "red"), "JPEG"),
        "pets/red/print.jpeg": encoded(Image.new("RGB", (8, 8), "red").convert("CMYK"), "JPEG"),
        "pets/red/palette.png": encoded(Image.new("RGB", (8, 8), "red").convert("P")),
        "pets/notes.txt": "hello",
    }
    data, report = read(zipped(class_folders("pets/") | dict.fromkeys(stray, "junk") | odd))
    assert (data.profile.labels, data.profile.class_counts) == (["blue", "red"], [6, 9])
    assert data.profile.shape == [8, 8, 3]
    assert np.abs(data.arrays["x"][data.arrays["y"] == 1].astype(int) - [255, 0, 0]).max() < 4
    assert any("notes.txt" in note for note in report.notes)


def test_folders_may_give_the_splits(read):
    members = class_folders("train/") | class_folders("val/", 2) | class_folders("test/", 1)
    assert read(zipped(members))[0].arrays["role"].tolist() == [FREE] * 12 + [VALIDATION] * 4 + [TEST] * 2
    data, _ = read(zipped(class_folders()), zipped(class_folders(count=2)), image_size=4)
    assert (data.profile.test_rows, data.profile.shape) == (4, [4, 4, 3])


def decoded(image, **options):
    return images.decode(io.BytesIO(encoded(image, **options)), [8, 8], "It")


def test_a_photograph_is_turned_upright():
    upright = np.zeros((8, 8), "uint8")
    upright[:4] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    found = decoded(Image.fromarray(np.rot90(upright)), format="JPEG", exif=exif, quality=100)
    np.testing.assert_array_equal(found > 127, upright > 127)


def test_transparency_is_white_and_sixteen_bits_are_scaled():
    assert (decoded(Image.new("RGBA", (8, 8), (0, 0, 0, 0))) == 255).all()
    assert (decoded(Image.fromarray(np.full((8, 8), 0x8000, "uint16"))) == 128).all()


@pytest.mark.parametrize("content", [zipped(class_folders()), npz(x=noise(8, 8, 3), y=Y)], ids=["zip", "npz"])
@pytest.mark.parametrize(("limit", "value"), [("ROWS", 11), ("IMAGE_PIXELS", 63), ("UNPACKED_BYTES", 2000)])
def test_limits(read, monkeypatch, content, limit, value):
    monkeypatch.setenv(f"NEATWORK_MAX_{limit}", str(value))
    with pytest.raises(TooLarge, match=limit):
        read(content)
