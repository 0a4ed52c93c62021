"""How long trials are, and what a longer one would cost and gain."""

import math
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from app.datasets.profile import Profile
from app.kinds.registry import kind_named
from app.search import costs
from app.search.config import DEFAULT_SECONDS, Budget
from app.search.selection import Votes
from app.search.trial import NETWORK, RUNGS, Candidate, Rung, pretrained, pretrained_features, probe

FACTOR = 4
"""Each rung is this many times as long as the one below, and one in so many candidates reaches it."""
SHORTEST_TRAINING = 0.3
MOST_GROWTH = 8
GROWTH_PER_GAIN = 30
RECENT_LENGTHENINGS = 3
SECONDS_PER_INPUT = 0.003
SECONDS_TO_SPLIT_A_ROW = 1e-6
SECONDS_FOR_FEATURES = 4
"""To build and save the frozen part of a probe."""
USUAL_TEST_ROWS = 10_000
EXPLAINING_SHARE = 0.03
EXPLAINING_SECONDS = (0.75, 6.0)
"""The least and the most. In a short job, what exceeds the share comes out of `delivery_seconds`."""


def _scale(budget: Budget) -> float:
    return (budget.seconds or DEFAULT_SECONDS) / DEFAULT_SECONDS


def screening_epochs(usual: int, budget: Budget) -> int:
    return round(usual * math.sqrt(max(1.0, _scale(budget))))


def seconds_on(rung: Rung, budget: Budget) -> float | None:
    """For each fold. A larger budget buys both more candidates and a longer look at each."""
    return 1.5 * _scale(budget) ** 0.7 * FACTOR ** RUNGS.index(rung) if budget.seconds else None


def gains(candidates: Iterable[Candidate], rung: Rung) -> list[float]:
    """By what share the latest steps up to this rung lowered the loss."""
    steps = [pair for each in candidates for pair in pairwise(each.ladder) if pair[1].order.rung == rung]
    latest = sorted(steps, key=lambda pair: pair[1].order.number)[-RECENT_LENGTHENINGS:]
    return [1 - (long.loss or 0) / short.loss if short.loss else 0 for short, long in latest]


def growth(family: Iterable[Candidate]) -> float:
    """How much longer their next training should be: more, the more that the last lengthening paid."""
    own = list(family)
    if not (known := gains(own, "playoff") or gains(own, "promotion")):
        return MOST_GROWTH
    return min(max(1, 1 + GROWTH_PER_GAIN * median(known)), MOST_GROWTH)


def for_the_search(budget: Budget, profile: Profile) -> Budget:
    """Less what the delivery needs for each column's input, a `test_new_groups` stand-in, and explaining."""
    if not (total := budget.seconds):
        return budget
    stand_in = (
        min(0.15 * total, (seconds_on("promotion", budget) or 0) + SECONDS_TO_SPLIT_A_ROW * profile.rows)
        if profile.split and profile.split.entity
        else 0
    )
    inputs = min(0.3 * total, SECONDS_PER_INPUT * len(profile.columns))
    explaining = min(EXPLAINING_SHARE * total, explaining_seconds(budget, profile))
    return budget.replace(seconds=total - stand_in - inputs - explaining)


def explaining_seconds(budget: Budget, profile: Profile) -> float:
    """A delivery turns this into amounts of work. Data without columns has little to explain."""
    least, most = EXPLAINING_SECONDS
    if kind_named(profile.kind).columns(profile) is None:
        return least
    return min(max(least, EXPLAINING_SHARE * (budget.seconds or DEFAULT_SECONDS)), most)


def delivery_seconds(total: float, ensemble: Votes) -> float:
    networks = sum(entry.members for entry, _ in ensemble if entry.candidate.family == NETWORK)
    trees = sum(entry.size("trees") for entry, _ in ensemble)
    probes = {pretrained_features(e.candidate.genome) for e, _ in ensemble if probe(e.candidate.genome)}
    most = max(0.1 * total, min(0.2 * total, 3.5))
    return min(most, 2 + 0.01 * total + networks / 10 + trees / 8000 + SECONDS_FOR_FEATURES * len(probes))


def testing_seconds(total: float, ensemble: Votes, profile: Profile | None) -> float:
    """For the test rows beyond those that `delivery_seconds` allows for."""
    if not (profile and profile.most_test_rows):
        return 0
    *_, rows = profile.split_sizes
    parts = [
        {name: entry.size(name) for name in ("parameters", "flops", "trees")}
        | {"pretrained": pretrained(entry.candidate.genome)}
        for entry, _ in ensemble
    ]
    model = {"composition": parts, "parameters": 0, "members": sum(entry.members for entry, _ in ensemble)}
    return min(total / 3, max(rows - USUAL_TEST_ROWS, 0) * costs.row_seconds(profile, model, "delivery"))
