from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from app.datasets.builtin import PROFILES
from app.kinds.registry import kind_named
from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.search import pareto
from app.search.config import Budget, Limits, Settings, Start
from app.search.planner import Planner
from app.search.records import Candidate, Situation, Spent, Trial, digest
from app.search.resolve import resolve, rules_for

PROFILE, SLOTS, PARAMETERS = PROFILES["digits"], 2, 1000
CATALOG = {name: each.describe() for name, each in BUILT_IN.items()}


def simulate(seconds, epoch_seconds, learns, size=lambda number: PARAMETERS, handicap=None, **settings):
    """A timed job on made-up trainings. Returns when it ended, and its orders by rung."""
    budget = Budget(seconds=seconds)
    config = resolve(Settings(**settings), budget, PROFILE, CATALOG, SLOTS)
    rules = rules_for(config, PROFILE, registry.configured(config.modules, {}))
    situation = Situation(budget, Spent(), SLOTS, [], [], [])
    step = Planner(
        config, rules, situation, kind_named(PROFILE.kind).preset(PROFILE).designs_for(config.size_counts)
    ).begin(Start())
    candidates, clock, orders = {}, 0.0, defaultdict(list)
    while step.orders:
        candidates |= {
            n: Candidate(n, g, digest(g), size(n), size(n), False, []) for n, g in step.candidates.items()
        }
        free = [clock] * SLOTS
        for order in step.orders:
            orders[order.rung].append(order)
            slot = free.index(min(free))
            took = min(order.epochs * epoch_seconds, order.seconds, step.deadline - free[slot])
            if took > 0:
                free[slot] += took
                epochs = took / epoch_seconds
                loss = 0.1 + learns / (1 + epochs**0.3) + (handicap(order) if handicap else 0)
                trial = Trial(order.number, order.rung, 1 - loss, loss, epochs, took, 0)
                candidates[order.candidate].trials.append(trial)
        clock = max(free)
        scored = {number: each for number, each in candidates.items() if each.trials}
        front = pareto.front({number: (each.best.score, each.flops) for number, each in scored.items()})
        situation = replace(
            situation,
            spent=Spent(seconds=clock),
            candidates=[candidates[number] for number in step.search.candidates],
            leaders=sorted(scored.values(), key=lambda each: each.rank)[:12],
            errors={number: np.array([each.best.loss]) for number, each in scored.items()},
            favoured=[
                scored[n] for n in [*range(1, step.search.designs + 1), *(front if config.minimize else [])]
            ],
        )
        step = Planner(config, rules, situation).proceed(step.search)
    return clock, orders


@pytest.mark.parametrize(("seconds", "epoch_seconds"), [(30, 0.01), (120, 0.2), (120, 5), (1200, 5)])
@pytest.mark.parametrize("learns", [0, 0.8])
def test_a_timed_job_plans_to_use_its_budget_and_every_slot(seconds, epoch_seconds, learns):
    ended, orders = simulate(seconds, epoch_seconds, learns)
    assert 0.88 * seconds <= ended <= seconds
    assert orders["final"] and len(orders["final"]) % SLOTS == 0


def test_the_size_limit_bounds_the_ensemble():
    _, orders = simulate(120, 0.05, 0.8, limits=Limits(parameters=3 * PARAMETERS))
    assert 0 < len(orders["final"]) <= 3


@pytest.mark.parametrize(("settings", "limit"), [({}, 36_000), ({"limits": Limits(seconds=100)}, 100)])
def test_a_final_training_is_planned_within_the_limit_on_one_training(settings, limit):
    _, orders = simulate(36_000, 500, 0.8, **settings)
    assert all(limit / 10 < order.seconds < limit for order in orders["final"])


def test_a_large_design_that_starts_slowly_wins_through_the_playoff():
    def handicap(order):
        return (order.candidate == 3) * (-0.01 if order.rung == "playoff" else 0.1)

    _, orders = simulate(600, 2, 0.8, size=lambda number: PARAMETERS * (1 + (number == 3)), handicap=handicap)
    assert 3 not in {order.candidate for order in orders["promotion"]}
    assert {order.candidate for order in orders["final"]} == {3}


def test_where_length_pays_one_final_training_goes_on_from_the_playoff():
    _, orders = simulate(600, 2, 0.8)
    sources = {order.candidate: order.number for order in orders["playoff"]}
    first, *others = orders["final"]
    assert first.inherits == sources[first.candidate]
    assert {order.inherits for order in others if order.repeat} == {None}
    assert {order.inherits for order in simulate(600, 0.01, 0)[1]["final"]} == {None}


def test_there_is_no_playoff_where_longer_training_gains_nothing():
    assert not simulate(600, 0.01, 0)[1]["playoff"]


def test_time_that_a_playoff_shows_the_final_not_to_need_goes_back_to_the_search():
    ended, orders = simulate(600, 0.01, 0.8, handicap=lambda order: 0.2 * (order.rung == "playoff"))
    assert orders["screening"][-1].number > orders["playoff"][-1].number
    assert 0.88 * 600 <= ended <= 600


def test_with_a_second_objective_small_members_of_the_front_train_longer_too():
    _, orders = simulate(
        120, 0.01, 0.8, size=lambda n: 10_000 // n, handicap=lambda o: o.candidate / 1000, minimize="flops"
    )
    contenders = [order.candidate for order in orders["playoff"]]
    assert min(contenders) == 1 and max(contenders) > 10
    assert [order.candidate for order in orders["final"]] == [1]


def test_a_job_resumed_in_its_playoff_goes_back_to_its_generations():
    config = resolve(Settings(), budget := Budget(seconds=120), PROFILE, CATALOG, SLOTS)
    rules = rules_for(config, PROFILE, registry.configured(config.modules, {}))
    planner = Planner(config, rules, Situation(budget, Spent(), SLOTS, [], [], []))
    search = planner.begin(Start()).search.replace(rung="playoff", playoff_due=False)
    step = planner.proceed(search.reopened())
    assert (step.search.rung, step.search.playoff_due, step.search.resumed) == ("screening", True, True)
