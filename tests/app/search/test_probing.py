import pytest

from app.datasets.profile import Column, Profile
from app.errors import Invalid
from app.kinds.registry import kind_named
from app.modules.builtin import BUILT_IN
from app.search import probing
from app.search.config import Budget, Settings
from app.search.resolve import resolve
from app.settings import settings

CATALOG = {name: each.describe() for name, each in BUILT_IN.items()}
REVIEW = Column(name="review", type="text", words=60)


@pytest.fixture(autouse=True)
def _all_offered(home, monkeypatch):
    monkeypatch.delenv("NEATWORK_PRETRAINED")
    settings.cache_clear()


def profile(kind="image", rows=1000, shape=(192, 256, 3), **fields):
    return Profile(kind=kind, task="classification", labels=[0, 1], rows=rows, shape=shape, **fields)


def resolved(data, seconds=120, slots=2, **given):
    return resolve(Settings(**given), Budget(seconds=seconds, generations=9), data, CATALOG, slots)


def first_choice(config):
    domains = config.modules.get("Backbone")
    return domains and (domains["backbone"][0], domains["side"][0])


def test_more_photos_get_a_smaller_size_then_a_cheaper_backbone_then_none():
    choices = [first_choice(resolved(profile(rows=rows))) for rows in (300, 2000, 10_000, 50_000, 500_000)]
    networks = ["dinov2_small", "dinov2_small", "efficientnet_b0", "mobilenetv3_small"]
    assert [each and each[0] for each in choices] == [*networks, None]
    assert choices[0][1] == 224 > choices[1][1]


def test_a_backbone_is_fine_tuned_only_where_time_remains_and_its_trunks_outputs_fit():
    sides = [
        resolved(profile(rows=rows), seconds).modules.get("TunedBackbone", {}).get("side")
        for rows, seconds in ((1000, 120), (1000, 3600), (3000, 36_000), (50_000, 360_000))
    ]
    assert sides == [None, [224], [140], None]


def test_an_untimed_jobs_choice_does_not_depend_on_its_slots():
    assert resolved(profile(), None, 1) == resolved(profile(), None, 20)
    assert first_choice(resolved(profile(), 120, 1)) < first_choice(resolved(profile(), 120, 20))


@pytest.mark.parametrize(
    ("data", "given"),
    [
        (profile(), {"pretrained": False}),
        (profile(), {"strategy": "classic"}),
        (profile(), {"minimize": "parameters"}),
        (profile(), {"limits": {"flops": 10**6}}),
        (profile(white=None), {}),
        (profile(shape=(28, 28)), {}),
    ],
)
def test_no_backbone_is_used_unasked_where_it_does_not_belong(data, given):
    assert first_choice(resolved(data, **given)) is None


def test_a_named_backbone_is_used_whatever_the_data():
    config = resolved(profile(rows=10**6, shape=(28, 28)), pretrained="efficientnet_b0")
    assert config.modules["Backbone"]["backbone"] == ["efficientnet_b0"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pretrained": "../evil/model"}, "pretrained: .*evil"),
        ({"pretrained": "dinov2_small"}, "pretrained: .*dinov2_small"),
        ({"pretrained": "minilm"}, "None of the job's module types uses minilm"),
        ({"modules": {"Backbone": {"backbone": "dinov2_small"}}}, "the operator does not offer"),
        ({"modules": {"Backbone": {}}, "pretrained": False}, "`pretrained` is false"),
    ],
)
def test_requests_pick_only_from_the_operators_list(monkeypatch, given, message):
    monkeypatch.setenv("NEATWORK_PRETRAINED", "mobilenetv3_small, minilm")
    settings.cache_clear()
    assert first_choice(resolved(profile()))[0] == "mobilenetv3_small"
    with pytest.raises(Invalid, match=message):
        resolved(profile(), **given)


def test_long_texts_are_cut_to_what_the_budget_affords():
    few, many, most = (resolved(profile("table", rows, [1], columns=[REVIEW])) for rows in (500, 9000, 10**6))
    assert list(few.modules) == ["Text"]
    assert few.modules["Text"]["tokens"] == 256 > many.modules["Text"]["tokens"]
    assert most.modules["Text"]["encoder"] == ["none"]


def test_every_slot_starts_on_the_same_features():
    config = resolved(data := profile(), slots=8)
    designs = probing.with_shared_features(kind_named("image").preset(data).designs, config)
    chosen = [tuple(map(each.parts[0].params.get, ("backbone", "side"))) for each in designs]
    assert chosen == [first_choice(config)] * 8 + [(None, None)] * 3
