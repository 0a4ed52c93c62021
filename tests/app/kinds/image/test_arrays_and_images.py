import base64
import io
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from app.datasets.profile import FREE, TEST, VALIDATION, Profile
from app.errors import Invalid, TooLarge
from app.kinds.image import images, pixels
from tests.support.pictures import class_folders, encoded, npz, zipped
from tests.support.tables import parse_inputs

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
        "pets/red/large.JPG": encoded(Image.new("RGB", (90, 90), "red"), "JPEG"),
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


def in_folders(folders, count=6):
    rng = np.random.default_rng(0)
    return {
        f"{folder}/{n}.png": encoded(Image.fromarray(rng.integers(0, 255, (8, 8), "uint8")))
        for folder in folders
        for n in range(count)
    }


def pets(*patterns):
    """A * stands for each of cats and dogs."""
    return in_folders(pattern.replace("*", pet) for pattern in patterns for pet in ("cats", "dogs"))


@pytest.mark.parametrize(
    ("patterns", "rows", "left_out"),
    [
        ("training_set/* test_set/*", (12, 0, 12), None),
        ("train/* test/* pred", (12, 0, 12), "pred"),
        ("seg_train/seg_train/* seg_test/seg_test/* seg_pred/seg_pred", (12, 0, 12), "seg_pred/seg_pred"),
        ("data/Train/* data/Valid/* data/TestImages/*", (12, 12, 12), None),
        ("train/* test", (12, 0, 0), "test"),
        ("train/* test1/unknown", (12, 0, 0), "test1/unknown"),
        ("train/* test/a test/b", (12, 0, 0), "test/a"),
        ("train/* test/cats", (12, 0, 6), None),
        ("train/* test/Cats test/DOGS", (12, 0, 12), None),
        ("train/*/images val/images", (12, 0, 0), "val/images"),
        ("apprentissage/* essai/* inconnu", (24, 0, 0), "inconnu"),
        ("photos/* unlabeled", (12, 0, 0), "unlabeled"),
        ("* test", (12, 0, 0), "test"),
        ("* test/a test/b", (12, 0, 0), "test/a"),
        ("train/* test docs/a docs/b", (12, 0, 0), "docs/a"),
        ("* test/*", (12, 0, 12), None),
        ("*/train */test", (12, 0, 12), None),
        ("*/images", (12, 0, 0), None),
        ("dogs/*", (12, 0, 0), None),
        ("my_test/*", (12, 0, 0), None),
        ("cats/manx cats/other dogs/pug dogs/other", (24, 0, 0), None),
        ("cats/manx cats/siamese dogs", (18, 0, 0), None),
        ("train/*/in train/*/out test/*/in test/*/out", (24, 0, 24), None),
        ("train/*/in train/*/out test/*", (24, 0, 12), None),
        ("train/may/* train/june/* test/*", (24, 0, 12), None),
        ("a/train/* a/test/* b/train/* b/test/*", (24, 0, 24), None),
    ],
)
def test_classes_are_found_among_sets_of_images(read, patterns, rows, left_out):
    data, report = read(zipped(pets(*patterns.split())))
    assert data.profile.labels == ["cats", "dogs"]
    assert tuple((data.arrays["role"] == role).sum() for role in (FREE, VALIDATION, TEST)) == rows
    assert all(row["label"] in row["file"].lower() for row in report.preview)
    notes = [note for note in report.notes if note.startswith("Left out")]
    assert [f"'{left_out}'" in note for note in notes] == [True] * bool(left_out)


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        ("car train", "car train"),
        ("train/car train/train test/car test/train", "car train"),
        ("car/van car/taxi train/steam train/tram", "car train"),
        ("control test", "control test"),
        ("train/invalid train/valid test/invalid test/valid", "invalid valid"),
        ("train/A train/a test/A test/a", "A a"),
    ],
)
def test_a_class_may_have_any_name(read, folders, labels):
    assert read(zipped(in_folders(folders.split())))[0].profile.labels == labels.split()


def test_where_either_level_could_be_the_classes_a_note_says_which_and_target_decides(read):
    content = zipped(pets("*/in", "*/out"))
    assert "inner folders ['in', 'out']; `target`" in " ".join(read(content)[1].notes)
    assert read(content, target="0")[0].profile.labels == ["cats", "dogs"]


def test_sets_without_classes_are_refused(read):
    with pytest.raises(Invalid, match="sets of images, not classes"):
        read(zipped(in_folders(["train", "test", "pred"])))


def unflagged(members, encoding):
    """zipfile writes only ASCII and flagged UTF-8, so stand-ins of the same length are swapped afterwards."""
    raw = {f"{at:~>{len(name.encode(encoding))}}": name for at, name in enumerate(members)}
    content = zipped({stand_in: members[name] for stand_in, name in raw.items()})
    for stand_in, name in sorted(raw.items(), key=lambda pair: -len(pair[0])):
        content = content.replace(stand_in.encode(), name.encode(encoding))
    return content


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp866", ["кошки", "собаки"]), ("shift_jis", ["ソファ", "表"]), ("cp850", ["Bär", "Käse"])],
)
def test_names_in_a_code_page_are_read_with_encoding_and_refused_without(tmp_path, read, encoding, labels):
    members = in_folders(labels)
    data, report = read(content := unflagged(members, encoding), encoding=encoding)
    assert (data.profile.labels, report.preview[0]["file"]) == (labels, f"{labels[0]}/0.png")
    (path := tmp_path / "new.zip").write_bytes(content)
    assert images.names_to_predict(path, encoding) == list(members)
    np.testing.assert_array_equal(list(images.zip_to_predict(path, data.profile, encoding)), data.arrays["x"])
    for attempt in (
        lambda: read(content),
        lambda: read(content, encoding="ascii"),
        lambda: images.names_to_predict(path, None),
    ):
        with pytest.raises(Invalid, match="in the zip is not") as refusal:
            attempt()
        assert refusal.value.field == "encoding"


def test_names_need_no_encoding_in_utf8_or_where_they_are_no_label(read):
    members = in_folders(unicodedata.normalize("NFD", name) for name in ("Bär", "猫"))
    assert read(unflagged(members, "utf-8"))[0].profile.labels == ["Bär", "猫"]
    members = {
        name.replace(".png", f"{letter}.png"): image for name, image in pets("*").items() for letter in "бв"
    }
    data, report = read(unflagged(members, "cp866"))
    assert data.profile.class_counts == [12, 12]
    assert "cats/0?.png" in report.model_dump_json()


def deep_png(values):
    """Pillow writes 16 bits only for plain grey."""
    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, (0, 4, 2, 6)[channels - 1], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def predicted_from(profile, content):
    return parse_inputs(profile, [base64.b64encode(content).decode()])["x"][0]


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(("colours", "opacity"), [(1, 0), (1, 1), (3, 0), (3, 1)])
def test_sixteen_bit_images_keep_every_level_on_one_scale(read, bits, colours, opacity):
    values = np.random.default_rng(0).integers(0, 2**bits, (12, 8, 8, colours))
    values[6:] //= 4
    files = [deep_png(np.dstack([each, np.full((8, 8, opacity), 65535)])) for each in values]
    data, _ = read(
        zipped({f"{('bright', 'dim')[at // 6]}/{at:02}.png": file for at, file in enumerate(files)})
    )
    assert data.profile.white_16_bit == 2**bits - 1
    np.testing.assert_allclose(data.arrays["x"], values.squeeze() * 255 / (2**bits - 1), atol=1e-4)
    np.testing.assert_array_equal(predicted_from(data.profile, files[-1]), data.arrays["x"][-1])


def test_a_profile_without_a_sixteen_bit_scale_reads_the_high_byte():
    stored = Profile(kind="image", task="classification", rows=12, shape=[8, 8])
    assert (predicted_from(stored, deep_png(np.full((8, 8, 1), 0x0FFF))) == 0x0F).all()


@pytest.mark.parametrize(
    "saved",
    [
        lambda grey: encoded(grey.convert("P")),
        lambda grey: encoded(grey.convert("P"), "GIF"),
        lambda grey: encoded(grey.convert("RGB")),
        lambda grey: encoded(grey.convert("RGBA")),
        lambda grey: encoded(grey.convert("RGB"), "JPEG", quality=100),
        lambda grey: deep_png(np.asarray(grey.convert("RGB")).astype(int) * 257),
    ],
    ids=["palette", "gif", "rgb", "rgba", "jpeg", "16-bit rgb"],
)
def test_grey_images_have_one_channel_however_they_are_stored(read, saved):
    members = {name: saved(Image.open(io.BytesIO(file))) for name, file in pets("*").items()}
    expected = read(zipped(pets("*")))[0].arrays["x"].astype(float)
    np.testing.assert_allclose(read(zipped(members))[0].arrays["x"], expected, atol=2)
    red = encoded(Image.new("RGB", (8, 8), "red").convert("P"))
    assert read(zipped(members | {"dogs/red.png": red}))[0].profile.shape == [8, 8, 3]


def decoded(image, **options):
    return pixels.decode(io.BytesIO(encoded(image, **options)), [8, 8], "It", None, padded=False)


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
