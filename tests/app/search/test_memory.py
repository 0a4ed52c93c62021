import numpy as np
import pytest

from app.datasets.profile import Column, Data, Graphs, Profile, Split
from app.datasets.splits import split
from app.errors import Invalid
from app.modules.builtin import BUILT_IN
from app.search import memory
from app.search.config import Budget, Settings, Training
from app.search.resolve import resolve

CATALOG = {name: each.describe() for name, each in BUILT_IN.items()}


def profile_of(rows, width, kind="vector", **fields):
    fields = {"labels": [0, 1], "class_counts": [rows // 2] * 2, "validation_rows": 0} | fields
    return Profile(kind=kind, task="classification", rows=rows, shape=[width], **fields)


def config_for(profile, **given):
    config = resolve(
        settings := Settings(training=Training(**given)), Budget(seconds=120), profile, CATALOG, 2
    )
    memory.check(settings, config, profile)
    return config


def training_for(profile, **given):
    return config_for(profile, **given).training


def test_the_sample_shrinks_with_the_width_and_a_screening_keeps_its_steps():
    narrow, wide = (training_for(profile_of(2_000_000, width)) for width in (20, 1000))
    assert (narrow.sample_rows, narrow.epochs) == (250_000, 1)
    assert 10_000 < wide.sample_rows < 20_000
    assert wide.epochs * wide.sample_rows / wide.batch_size == pytest.approx(400, rel=0.1)


@pytest.mark.parametrize(("rows", "noted"), [(270_000, False), (290_000, True)])
def test_a_job_says_so_once_its_training_split_passes_the_sample(rows, noted):
    profile = profile_of(rows, 20, most_test_rows=20_000)
    assert ["250,000 training rows" in each for each in memory.notes(config_for(profile), profile)] == [
        True
    ] * noted


def test_small_data_is_cross_validated_unless_a_sample_is_asked_for():
    assert training_for(profile_of(1000, 20)).sample_rows is None
    assert not training_for(profile_of(1000, 20), sample_rows=100).cross_validation


GRAPH = Graphs(level="node", nodes=3_000_000, edges=30_000_000)
TEXTS = [Column(name="review", type="text", words=80)]


@pytest.mark.parametrize(
    ("profile", "given", "field"),
    [
        (profile_of(2_000_000, 1000), {"sample_rows": 1_000_000}, "training.sample_rows"),
        (profile_of(2_000_000, 1000), {"cross_validation": True}, "training.cross_validation"),
        (profile_of(900_000, 1000, "sequence"), {"cross_validation": True}, "training.cross_validation"),
        (profile_of(3_000_000, 100, "graph", graphs=GRAPH), {}, "dataset"),
        (profile_of(4_000_000, 1, "table", columns=TEXTS), {}, "dataset"),
    ],
)
def test_what_no_slot_could_hold_is_refused_with_the_numbers(profile, given, field):
    numbers = rf"of the {profile.rows:,} rows.*about [\d,]+ MB, and the limit is 4,096 \(NEATWORK_MAX_HELD"
    with pytest.raises(Invalid, match=numbers) as refusal:
        training_for(profile, **given)
    assert refusal.value.field == field


def test_a_drawn_test_split_is_capped_only_in_jobs_that_say_so():
    profile = profile_of(5000, 1, split=Split(method="random", reason=""))
    arrays = {"y": np.arange(5000) % 2}
    assert len(split(Data(profile, arrays), 0).test) == 1000
    assert len(split(Data(profile.model_copy(update={"most_test_rows": 250}), arrays), 0).test) == 250
    many_classes = profile_of(5000, 1, labels=list(range(1000)))
    assert memory.most_test_rows(many_classes) < 10_000 < memory.most_test_rows(profile)
