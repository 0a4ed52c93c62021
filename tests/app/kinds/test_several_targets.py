import numpy as np
import pytest

from app.datasets.options import Options
from app.errors import Invalid
from app.kinds import uploads
from app.kinds.input_files import inputs_from_file
from app.targets.registry import traits_of
from tests.support import pictures
from tests.support.tables import read_table, saved

HEADER = ["x", "red", "round", "size", "price", "w"]
ROWS = [[n / 7, n % 2, n % 3 == 0, "SML"[n % 3], n * 1.5, 1 + n % 4] for n in range(30)]


@pytest.mark.parametrize(
    ("target", "task", "metric"),
    [
        ('["red", "round"]', "multilabel", "roc_auc"),
        (["red", "size"], "multitarget", "accuracy"),
        ('["x", -2]', "multitarget", "r2"),
        (["size", "price"], "multitarget", "skill"),
    ],
)
def test_the_task_and_the_metric_follow_from_the_targets(tmp_path, target, task, metric):
    data, report = read_table(tmp_path, [HEADER, *ROWS], target=target)
    assert (data.profile.task, traits_of(data.profile).default_metric) == (task, metric)
    assert data.arrays["y"].shape == (30, 2) and [each.reason for each in report.columns].count("target") == 2


def test_rows_without_a_target_or_any_weight_are_left_out_aloud(tmp_path):
    rows = [HEADER, *ROWS, [1, 1, True, "", 3, 1], [2, 1, True, "S", 3, 0]]
    data, report = read_table(tmp_path, rows, target=["size", "price"], weight="w")
    assert (data.profile.rows, report.dropped_rows) == (30, 2)
    assert data.arrays["weight"].tolist() == [row[-1] for row in ROWS]
    assert "the target 'size' were left out (1): row 32" in report.notes[0] and "row 33" in report.notes[1]
    bare = saved(tmp_path / "new", [[0.5, 1, True], [1.5, 0, False]])
    assert inputs_from_file(bare, data.profile)[0] == {"x": 0.5, "red": 1, "round": True}


@pytest.mark.parametrize("weight", ["", -1, "heavy"])
def test_a_bad_weight_is_named(tmp_path, weight):
    with pytest.raises(Invalid, match="Row 32, column 'w'"):
        read_table(tmp_path, [HEADER, *ROWS, [1, 1, True, "S", 3, weight]], weight="w")


def test_arrays_may_have_several_labels_and_weights(tmp_path):
    rng = np.random.default_rng(0)
    content = pictures.npz(x=rng.normal(size=(30, 2)), y=rng.integers(0, 2, (30, 3)), w=np.arange(30))
    profile = uploads.read(saved(tmp_path / "a", content), Options(weight="w"))[0].profile
    assert (profile.task, profile.rows) == ("multilabel", 29)
    assert [each.target for each in profile.targets] == ["y[0]", "y[1]", "y[2]"]


@pytest.mark.parametrize("options", [{"target": ["0", "1"]}, {"weight": "w"}])
def test_a_zip_of_images_refuses_what_it_cannot_follow(tmp_path, options):
    with pytest.raises(Invalid, match=next(iter(options))):
        uploads.read(saved(tmp_path / "a", pictures.zipped(pictures.class_folders())), Options(**options))
