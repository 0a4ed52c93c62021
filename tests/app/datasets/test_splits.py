"""A test score must hold on new data."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from app.datasets.options import Options
from app.datasets.profile import VALIDATION
from app.datasets.splits import split
from app.errors import Invalid
from app.kinds import uploads
from tests.support import pictures
from tests.support.shared import SHARED, needs_shared
from tests.support.tables import read_table

PATIENT = np.repeat(np.arange(60), 5)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def upload(tmp_path):
    def read(table, **options):
        data, report = read_table(tmp_path, table.to_csv(index=False), **options)
        return data, report, list(vars(split(data, 1)).values())

    return read


def apart(values, splits):
    sets = [set(np.asarray(values)[rows].tolist()) for rows in splits]
    return all(sets) and sum(map(len, sets)) == len(set.union(*sets))


def in_order(times, splits):
    train, validation, test = (np.asarray(times)[rows] for rows in splits)
    return train.max() < validation.min() and validation.max() < test.min()


def visits(rng, ids):
    signs = rng.normal(size=60)[PATIENT] + rng.normal(0, 0.1, 300)
    return pd.DataFrame({**ids, "sign": signs, "sick": rng.integers(0, 2, 60)[PATIENT]})


@pytest.mark.parametrize(
    ("name", "ids", "options"),
    [
        ("patient_id", [f"P{each}" for each in PATIENT], {}),
        ("patient_id", [f"P{each}" for each in PATIENT], {"ignore": ["patient_id"]}),
        ("subject", PATIENT + 1, {}),
        ("who", [f"name {each}" for each in PATIENT], {}),
        ("mrn", PATIENT * 7919 % 10_007, {}),
    ],
)
def test_entities_with_one_target_each_stay_in_one_split(upload, rng, name, ids, options):
    table = visits(rng, {name: ids}).sample(frac=1, random_state=0)
    data, _, splits = upload(table, **options)
    assert (data.profile.split.method, data.profile.split.group) == ("group", name)
    assert apart(table[name], splits) and name in data.profile.split.reason
    assert not apart(table[name], upload(table, split="random")[2])


def test_a_declared_group_is_no_input_and_governs_the_validation_too(upload, rng):
    table = pd.DataFrame({"x": rng.normal(size=300), "y": rng.normal(size=300), "ward": PATIENT % 7})
    data, report, splits = upload(table, group="WARD")
    assert apart(table["ward"], splits) and data.profile.target == "y"
    assert [(each.name, each.reason) for each in report.columns][-1] == ("ward", "group")


def test_a_few_categories_that_decide_the_target_are_named_and_are_no_entities(upload, rng):
    region = rng.choice(["north", "south", "west"], 300)
    data, report, _ = upload(
        pd.DataFrame({"region": region, "x": rng.normal(size=300), "y": region == "west"})
    )
    assert (data.profile.split.method, data.profile.giveaways) == ("random", ["region"])
    assert any("'region' all but gives the target away" in note for note in report.notes)


@pytest.mark.parametrize("share", [0.5, 0.03])
def test_a_column_that_is_filled_for_one_class_is_named(upload, rng, share):
    left = rng.random(1000) < share
    notice = np.where(left, rng.normal(size=1000), np.nan)
    table = pd.DataFrame({"x": rng.normal(left, 1), "notice": notice, "left": left})
    assert upload(table)[0].profile.giveaways == ["notice"]


def test_entities_whose_target_varies_get_a_second_score(upload, rng):
    table = pd.DataFrame({"store": PATIENT, "x": rng.normal(size=300)})
    found = upload(table.assign(y=rng.normal(size=60)[PATIENT] + table["x"]))[0].profile.split
    assert (found.method, found.entity) == ("random", "store")


@needs_shared
def test_the_subjects_of_a_public_table_are_found():
    data, _ = uploads.read(SHARED / "suite/other/parkinsons_telemonitoring.csv.gz", Options())
    assert data.profile.split.entity == "subject#"


@pytest.mark.parametrize("order", ["oldest first", "newest first", "by series", "by short series", "unix"])
def test_a_file_in_order_of_time_is_tested_on_its_latest_rows(upload, rng, order):
    days = 6 if order == "by short series" else 100
    step, series = np.tile(np.arange(days), 600 // days), np.repeat(np.arange(600 // days), days)
    when = (
        1_700_000_000 + 3600 * step if order == "unix" else pd.Timestamp("2020") + pd.to_timedelta(step, "D")
    )
    table = pd.DataFrame({"when": when, "shop": [f"s{each}" for each in series], "y": rng.normal(size=600)})
    if "first" in order:
        table = table.sort_values("when", ascending=order == "oldest first")
    data, _, splits = upload(table)
    assert data.profile.split.time == "when" and in_order(table["when"], splits)
    assert 90 <= len(splits[2]) <= 150


def test_shuffled_dates_are_split_at_random_unless_declared(upload, rng):
    table = pd.DataFrame(
        {"day": rng.permutation(pd.date_range("2020", periods=200)), "y": rng.normal(size=200)}
    )
    assert upload(table)[0].profile.split.method == "random"
    assert in_order(table["day"], upload(table, time="day")[2])


def test_groups_and_time_together_hold_out_the_latest_groups(upload, rng):
    table = visits(rng, {"patient": PATIENT, "week": PATIENT + np.arange(300) % 5})
    _, _, splits = upload(table, group="patient", time="week")
    assert in_order(PATIENT, splits)


def test_copies_stay_in_one_split_and_are_no_entities(upload, rng):
    once = pd.DataFrame(
        {"a": rng.integers(0, 10**4, 100), "b": rng.normal(size=100), "y": rng.integers(0, 2, 100)}
    )
    data, _, splits = upload(table := pd.concat([once] * 4))
    assert (data.profile.split.method, data.profile.shape) == ("copies", [2]) and apart(table["b"], splits)


def test_copied_arrays_stay_in_one_split(tmp_path, rng):
    x, y = np.tile(rng.integers(0, 255, (50, 8, 8), "uint8"), (3, 1, 1)), np.tile(np.arange(50) % 2, 3)
    (path := tmp_path / "a.npz").write_bytes(pictures.npz(x=x, y=y))
    assert apart(np.arange(150) % 50, vars(split(uploads.read(path, Options())[0], 0)).values())


def test_rows_that_match_by_chance_are_no_copies(upload, rng):
    a, b = rng.integers(0, 8, (2, 2000))
    assert upload(pd.DataFrame({"a": a, "b": b, "y": a > b}))[0].profile.split.method == "random"


@pytest.mark.parametrize("positives", [3, 4, 5])
def test_a_rare_class_is_in_every_split(upload, rng, positives):
    data, _, _ = upload(pd.DataFrame({"x": rng.normal(size=205), "y": np.arange(205) < positives}))
    for seed in range(20):
        assert all(data.arrays["y"][rows].any() for rows in vars(split(data, seed)).values())


def test_a_validation_file_is_the_validation_split(upload, rng):
    table = pd.DataFrame({"x": rng.normal(size=130), "y": rng.normal(size=130)})
    data, _, (train, validation, test) = upload(table[:100], validation=table[100:].to_csv(index=False))
    assert (validation.tolist(), len(train), len(test)) == (list(range(100, 130)), 80, 20)
    assert "validation rows are the upload's own" in data.profile.split.reason


def test_arrays_take_a_validation_file(tmp_path, rng):
    for name, rows in (("a", 40), ("b", 7)):
        (tmp_path / name).write_bytes(pictures.npz(x=rng.normal(size=(rows, 2)), y=np.arange(rows) % 2))
    data, _ = uploads.read(tmp_path / "a", Options(), {VALIDATION: tmp_path / "b"})
    assert split(data, 0).validation.tolist() == list(range(40, 47))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "nobody"}, "group: 'nobody' is not a known column"),
        ({"group": "flag"}, "at least 3 values"),
        ({"time": "patient"}, "must hold dates or numbers"),
        ({"group": "sick", "target": "sick"}, "is the target"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(upload, rng, options, cause):
    with pytest.raises(Invalid, match=cause):
        upload(visits(rng, {"patient": [f"P{each}" for each in PATIENT], "flag": PATIENT % 2}), **options)


DAYS = pd.date_range("2020", periods=400)
STEP = np.arange(400)


@pytest.mark.parametrize(
    "columns",
    [
        {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
        {"Date": DAYS[STEP // 200], "Time": [f"{each // 60:02}:{each % 60:02}" for each in STEP % 200]},
        {"week": [f"{2010 + each // 50}-W{each % 50 + 1:02}" for each in STEP]},
        {"ds": DAYS.strftime("%Y%m%d")},
        {"timestamp": DAYS.as_unit("ns").astype("int64")},
    ],
)
def test_time_is_found_however_it_is_written(upload, rng, columns):
    assert in_order(
        STEP, upload(pd.DataFrame(columns | {"x": rng.normal(size=400), "y": rng.normal(size=400)}))[2]
    )


@pytest.mark.parametrize(
    "columns",
    [{"customer_no": 1_000_000_001 + STEP}, {"month": DAYS.month_name(), "day": DAYS.day}],
)
def test_what_only_looks_like_time_is_not_split_by(upload, rng, columns):
    table = pd.DataFrame(columns | {"x": rng.normal(size=400), "y": rng.normal(size=400)})
    assert upload(table)[0].profile.split.method == "random"


@pytest.mark.parametrize(
    "ids",
    [
        {"p": PATIENT + 1},
        {"name": [f"phon_S{each:02}_{at % 5}" for at, each in enumerate(PATIENT)]},
        {"site": [f"site {each // 10}" for each in PATIENT], "patient": PATIENT % 10},
    ],
)
def test_entities_are_found_however_they_are_numbered(upload, rng, ids):
    assert apart(PATIENT, upload(visits(rng, ids))[2])


def test_oversampled_rows_are_copies(upload, rng):
    once = pd.DataFrame(rng.normal(size=(210, 4))).add_prefix("x").assign(y=np.arange(210) < 10)
    table = pd.concat([once, *[once[:10]] * 30])
    assert apart(table["x0"], upload(table)[2])


@pytest.mark.parametrize("stamp", [list("abcd"), DAYS[:4]])
def test_copies_may_differ_in_a_batch_or_a_date(upload, rng, stamp):
    once = pd.DataFrame(rng.normal(size=(100, 4))).add_prefix("x").assign(y=rng.integers(0, 2, 100))
    table = pd.concat([once.assign(export=each) for each in stamp])
    assert apart(table["x0"], upload(table, target="y")[2])


def test_a_column_that_is_filled_for_most_of_one_class_of_three_is_named(upload, rng):
    y = rng.choice(["kept", "lost", "returned"], 600)
    refund = np.where((y == "returned") & (rng.random(600) < 0.9), rng.random(600), np.nan)
    assert upload(pd.DataFrame({"x": rng.random(600), "refund": refund, "y": y}))[0].profile.giveaways == [
        "refund"
    ]


def test_a_patients_folder_of_images_stays_in_one_split(tmp_path, rng):
    def scan():
        return pictures.encoded(Image.fromarray(rng.integers(0, 255, (8, 8), "uint8")))

    names = sorted(
        f"{label}/p{n}/{at}.png" for label in ("sick", "well") for n in range(6) for at in range(3)
    )
    (path := tmp_path / "a.zip").write_bytes(pictures.zipped({name: scan() for name in names}))
    assert apart(np.arange(36) // 3, vars(split(uploads.read(path, Options())[0], 0)).values())
