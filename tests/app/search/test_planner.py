from dataclasses import replace

import pytest

from app.datasets.builtin import PROFILES
from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.search.config import Budget, Limits, Settings, Start
from app.search.planner import Planner
from app.search.presets import preset_for
from app.search.records import Entrant, Situation, Spent, Trial, digest
from app.search.resolve import resolve, rules_for

PROFILE, SLOTS, PARAMETERS = PROFILES["digits"], 2, 1000


def simulate(seconds, epoch_seconds, learns, **settings):
    """A timed job on made-up trainings. Returns when it ended, and its final orders."""
    budget, catalog = Budget(seconds=seconds), {name: each.describe() for name, each in BUILT_IN.items()}
    config = resolve(Settings(**settings), budget, PROFILE, catalog, SLOTS)
    rules = rules_for(config, PROFILE, registry.configured(config.modules, {}))
    situation = Situation(budget, Spent(), SLOTS, [], [], [])
    step = Planner(config, rules, situation, preset_for(PROFILE).designs).begin(Start())
    entrants, clock, finals = {}, 0.0, []
    while step.orders:
        entrants |= {
            n: Entrant(n, g, digest(g), PARAMETERS, 1, False, []) for n, g in step.candidates.items()
        }
        free = [clock] * SLOTS
        for order in step.orders:
            slot = free.index(min(free))
            took = min(order.epochs * epoch_seconds, order.seconds, step.deadline - free[slot])
            if took > 0:
                free[slot] += took
                epochs = took / epoch_seconds
                loss = 0.1 + learns / (1 + epochs**0.3)
                trial = Trial(order.number, order.stage, 1 - loss, loss, epochs, took, 0)
                entrants[order.candidate].trials.append(trial)
        clock, finals = max(free), [order for order in step.orders if order.stage == "final"]
        leaders = sorted((each for each in entrants.values() if each.trials), key=lambda each: each.rank)
        current = [entrants[number] for number in step.search.entrants]
        situation = replace(situation, spent=Spent(seconds=clock), entrants=current, leaders=leaders[:12])
        step = Planner(config, rules, situation).proceed(step.search)
    return clock, finals


@pytest.mark.parametrize(("seconds", "epoch_seconds"), [(30, 0.01), (120, 0.2), (120, 5), (1200, 5)])
@pytest.mark.parametrize("learns", [0, 0.8])
def test_a_timed_job_plans_to_use_its_budget_and_every_slot(seconds, epoch_seconds, learns):
    ended, finals = simulate(seconds, epoch_seconds, learns)
    assert 0.88 * seconds <= ended <= seconds
    assert finals and len(finals) % SLOTS == 0


def test_the_size_limit_bounds_the_ensemble():
    assert 0 < len(simulate(120, 0.05, 0.8, limits=Limits(parameters=3 * PARAMETERS))[1]) <= 3


@pytest.mark.parametrize(("settings", "limit"), [({}, 36_000), ({"limits": Limits(seconds=100)}, 100)])
def test_a_final_training_is_planned_within_the_limit_on_one_training(settings, limit):
    _, finals = simulate(36_000, 500, 0.8, **settings)
    assert all(limit / 10 < order.seconds < limit for order in finals)
