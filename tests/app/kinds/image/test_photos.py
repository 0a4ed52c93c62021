import base64

import numpy as np
import pytest
from PIL import Image

from app.errors import Invalid
from app.kinds.input_files import inputs_from_file
from tests.support.pictures import class_folders, encoded, zipped
from tests.support.tables import as_text, parse_inputs, read_table, saved

SHADES = {f"set/img/{n:03}.png": encoded(Image.new("L", (8, 8), 10 * n)) for n in range(12)}


def listing(spell="{:03}.png", numbers=range(12)):
    return as_text(
        [["cat", "file", "dog", "age"], *([n % 2, spell.format(n), n // 6, n * 1.5] for n in numbers)]
    )


def test_photos_keep_their_shape_and_enough_pixels_and_predictions_read_them_alike(tmp_path):
    sizes = [(400, 300)] * 11 + [(100, 300)]
    members = {
        f"{n % 2}/{n:02}.png": encoded(Image.new("RGB", size, (9 + n, 0, 0))) for n, size in enumerate(sizes)
    }
    data, _ = read_table(tmp_path, zipped(members))
    photos, x = data.arrays["photos"], data.arrays["x"]
    assert data.profile.shape == list(photos.shape[1:]) == [192, 256, 3] and x.shape[1:] == (48, 64, 3)
    assert (photos[-1, ..., 0] > 0).sum() == 192 * 64 and (x[-1, ..., 0] == 20).sum() == 48 * 16
    inputs = inputs_from_file(saved(tmp_path / "new.zip", zipped(members)), data.profile)
    np.testing.assert_array_equal(parse_inputs(data.profile, inputs)["x"], photos)


@pytest.mark.parametrize("spell", ["{:03}.png", "{:03}", "img\\{:03}.png", "./set/img/{:03}.png"])
def test_a_table_in_the_zip_gives_each_image_its_target(tmp_path, spell):
    data, report = read_table(tmp_path, zipped(SHADES | {"set/ages.csv": listing(spell, range(11, 0, -1))}))
    assert (data.profile.task, data.profile.target) == ("regression", "age")
    np.testing.assert_allclose(data.arrays["y"], data.arrays["x"][:, 0, 0] * 0.15)
    assert any("does not name them (1)" in note for note in report.notes)


def test_it_can_give_several_labels_and_a_test_files_too(tmp_path):
    test = zipped(SHADES | {"test.csv": listing(numbers=[3, 8])})
    data, _ = read_table(tmp_path, zipped(SHADES | {"a.csv": listing()}), test=test, target='["cat", "dog"]')
    assert (data.profile.task, data.profile.test_rows) == ("multilabel", 2)
    assert data.arrays["y"][-2:].tolist() == [[1, 0], [0, 1]] and data.arrays["x"][-2:, 0, 0].tolist() == [
        30,
        80,
    ]


def test_a_name_of_no_image_is_refused_with_its_row(tmp_path):
    with pytest.raises(
        Invalid, match=r"In 'a.csv': Row 14, column 'file': '012.png' is the name of no image"
    ):
        read_table(tmp_path, zipped(SHADES | {"a.csv": listing(numbers=range(13))}))


def test_class_folders_come_first_unless_a_column_is_named(tmp_path):
    members = class_folders()
    content = zipped(members | {"about.csv": as_text([["file", "by"], *zip(members, "xy" * 6, strict=True)])})
    data, report = read_table(tmp_path, content)
    assert data.profile.labels == ["blue", "red"] and "about.csv" in report.notes[0]
    assert read_table(tmp_path, content, target="by")[0].profile.labels == ["x", "y"]


def test_a_model_that_learnt_stretched_images_still_gets_them(tmp_path):
    profile = read_table(tmp_path, zipped(class_folders()))[0].profile
    wide = base64.b64encode(encoded(Image.new("RGB", (40, 20), "red"))).decode()
    assert (parse_inputs(profile, [wide])["x"][..., 0] == 255).mean() == 0.5
    assert (parse_inputs(profile.model_copy(update={"padded": False}), [wide])["x"][..., 0] == 255).all()
