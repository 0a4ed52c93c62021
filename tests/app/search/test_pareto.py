from hypothesis import given
from hypothesis import strategies as st

from app.search import pareto

POINTS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), unique=True).map(
    lambda p: dict(enumerate(p))
)


def beats(a, b):
    return a != b and a[0] >= b[0] and a[1] <= b[1]


@given(POINTS)
def test_the_front_is_what_nothing_beats(points):
    unbeaten = {key for key, point in points.items() if not any(beats(o, point) for o in points.values())}
    assert set(pareto.front(points)) == unbeaten


@given(POINTS)
def test_nothing_ranks_below_what_it_beats(points):
    ranked = [points[key] for key in pareto.ranking(points)]
    assert sorted(ranked) == sorted(points.values())
    assert not any(beats(later, point) for at, point in enumerate(ranked) for later in ranked[at:])


def test_within_a_front_the_best_score_leads_and_a_lone_size_beats_a_crowded_one():
    points = {1: (0.99, 1000), 2: (0.98, 990), 3: (0.97, 980), 4: (0.9, 100)}
    assert pareto.ranking(points) == [1, 3, 4, 2]
