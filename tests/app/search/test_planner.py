"""How jobs spend their budgets."""

import math
from collections import Counter
from itertools import pairwise
from random import Random
from statistics import fmean

import pytest

from app.search.trial import whole_model
from tests.support.simulation import PARAMETERS, Run, learner, trial_of

NETWORKS = {"modules": {"DenseBlock": {}}}


def timed(api, seconds, train, *, folds=False, slots=2, **settings):
    training = {"cross_validation": folds}
    run = Run.start(api, slots, dataset="digits", budget={"seconds": seconds}, training=training, **settings)
    run.orders = run.work(train=train)
    assert run.job()["status"] == "succeeded"
    return run


def on(run, rung):
    return [order for order in run.orders if order.rung == rung]


@pytest.mark.parametrize(("seconds", "epoch_seconds"), [(15, 0.1), (120, 5)])
@pytest.mark.parametrize(("gain", "folds"), [(0, False), (0.8, False), (0.8, True)])
def test_a_timed_job_keeps_every_slot_busy_to_the_end(api, seconds, epoch_seconds, gain, folds):
    run = timed(api, seconds, learner(epoch_seconds, gain), folds=folds, **NETWORKS)
    left_for_delivery = seconds - run.clock
    assert 0 <= left_for_delivery <= max(3.5, 0.2 * seconds)
    assert run.busy > 0.93 * 2 * run.clock
    assert Counter(order.fold for order in on(run, "final")).keys() == (set() if folds else {0, 1})


def test_a_slow_candidate_holds_up_no_slot_and_still_counts_in_its_generation(api):
    def train(order, genome, seconds):
        return trial_of(order, 0.5, seconds=20 if order.number == 1 else min(seconds, 1))

    run = timed(api, 30, train, **NETWORKS)
    assert [order.number for order in run.orders].index(1) > 15
    sizes = [generation["evaluated"] for generation in run.items("generations")]
    assert set(sizes[:-1]) == {run.job()["config"]["population"]["blueprints"]}
    assert Counter(each["generation"] for each in run.items("candidates", limit=1000))[1] == sizes[1]


def test_newcomers_may_be_only_as_costly_as_the_measured_speed_affords(api):
    def allowed(epoch_seconds):
        run = timed(api, 4, learner(epoch_seconds, 0), population={"blueprints": 1}, **NETWORKS)
        return [order.most_flops for order in on(run, "screening")]

    slow, quick = allowed(5), allowed(0.02)
    assert (slow[0], slow[-1]) == (None, PARAMETERS) and quick[-1] > 50 * PARAMETERS


def test_each_family_gets_longer_trials(api):
    run = timed(api, 20, learner(0.1, 0.8, lambda order, genome: 0.3 * (not whole_model(genome))))
    assert {run.families[order.candidate] for order in on(run, "promotion")} == {"Forest", "network"}


def test_the_size_limit_bounds_the_final_trainings(api):
    run = timed(api, 5, learner(0.2, 0.8), slots=6, limits={"parameters": 3 * PARAMETERS}, **NETWORKS)
    assert 0 < len(on(run, "final")) <= 3


@pytest.mark.parametrize(("limits", "limit"), [({}, 36_000), ({"seconds": 100}, 100)])
def test_a_training_is_planned_within_the_limit_on_one_training(api, limits, limit):
    run = Run.start(api, 2, dataset="cifar10", budget={"seconds": 36_000, "candidates": 8}, limits=limits)
    finals = [order for order in run.work(train=learner(500, 0.8)) if order.rung == "final"]
    assert finals and all(limit / 10 < order.seconds < limit for order in finals)


def test_a_large_design_that_starts_slowly_wins_through_the_playoff(api):
    def handicap(order, genome):
        return (order.candidate == 3) * (-0.05 if order.rung == "playoff" else 0.1)

    train = learner(2, 0.8, handicap, size=lambda number: PARAMETERS * (1 + (number == 3)))
    run = timed(api, 600, train, **NETWORKS)
    first, second = sorted(on(run, "final"), key=lambda order: order.number)
    assert (first.candidate, second.candidate, second.inherits) == (3, 3, None)
    assert first.inherits == next(order.number for order in on(run, "playoff") if order.candidate == 3)


def test_little_time_goes_to_longer_training_where_it_gains_nothing(api):
    run = timed(
        api, 20, learner(0.1, 0, lambda order, genome: 0.01 * (order.rung != "screening")), **NETWORKS
    )
    assert not on(run, "playoff") and 8 * len(on(run, "promotion")) < len(on(run, "screening"))
    assert {order.inherits for order in on(run, "final")} == {None}


def test_a_longer_trial_demotes_a_candidate_that_a_short_one_flattered(api):
    def train(order, genome, seconds):
        lucky = {"screening": 0.01, "promotion": 0.4}.get(order.rung, 0.4)
        return trial_of(order, lucky if order.candidate == 1 else 0.2 + order.candidate / 1000)

    run = Run.start(api, dataset="digits", budget={"generations": 1}, **NETWORKS)
    run.work(train=train)
    assert run.items("candidates")[0]["fitness"] == pytest.approx(0.6)
    assert run.job()["best"]["fitness"] == pytest.approx(0.798)
    assert [each["number"] for each in run.items("pareto")] == [2]


def test_a_playoff_demotes_the_leader_too(api):
    def train(order, genome, seconds):
        loss = {"screening": 0.5, "promotion": 0.2}.get(order.rung, 0.3)
        return trial_of(order, loss + order.candidate / 1000)

    run = Run.start(api, dataset="digits", budget={"generations": 2}, **NETWORKS)
    run.orders = run.work(train=train)
    promoted, played = ({order.candidate for order in on(run, rung)} for rung in ("promotion", "playoff"))
    assert 1 in played and run.job()["best"]["fitness"] == pytest.approx(0.8 - min(promoted - played) / 1000)


@pytest.mark.parametrize("strategy", ["classic", "adaptive"])
def test_with_a_second_objective_members_show_scores_and_not_ranks(api, strategy):
    settings = {"strategy": strategy, "minimize": "flops", "population": {"genomes_per_blueprint": 1}}
    run = Run.start(api, dataset="digits", budget={"generations": 3}, **settings)
    orders = run.work(
        train=lambda order, *_: trial_of(order, 0.5 - order.candidate / 1000, size=order.candidate)
    )
    shown = [each["fitness"] for name in ("modules", "blueprints") for each in run.items(name)]
    assert 0.5 < min(filter(None, shown)) < max(filter(None, shown)) < 0.54
    assert sum(order.rung == "final" for order in orders) == (strategy != "classic")


def test_classic_never_fills_up_a_part_of_a_generation_from_another_population(api):
    population = {"blueprints": 4, "genomes_per_blueprint": 1}
    run = Run.start(
        api, dataset="digits", strategy="classic", population=population, budget={"candidates": 6}
    )
    run.work(trainings=5)
    run.post("cancel")
    run.work()
    run.post("resume", budget={"candidates": 5})
    run.work()
    assert [generation["evaluated"] for generation in run.items("generations")] == [4, 2, 4]


def test_a_twin_is_trained_like_any_other_candidate_but_not_promoted_beside_it(api):
    fixed = {"leaves": 4, "learning_rate": 0.1, "leaf_rows": 5, "feature_share": 1, "row_share": 1, "l2": 1}
    modules = {"Forest": fixed | {"smoothing": 1, "categories": "one_hot"}}
    run = Run.start(api, dataset="digits", budget={"candidates": 30}, modules=modules)
    rungs = Counter(order.rung for order in run.work(train=lambda order, *_: trial_of(order, 0.5)))
    assert rungs == {"screening": 30, "promotion": 1}


def test_evolution_climbs_a_noisy_hill_faster_than_random_search(api):
    def height(genome):
        genes = whole_model(genome).params
        peaks = {"leaves": 90, "leaf_rows": 3, "l2": 10, "learning_rate": 0.04}
        return sum(math.log(genes[name] / peak) ** 2 for name, peak in peaks.items()) / 100

    def best_quarter(strategy):
        heights, rng = [], Random(0)

        def train(order, genome, seconds):
            heights.append(height(genome))
            return trial_of(order, 0.1 + height(genome) + rng.gauss(0, 0.003))

        request = {"strategy": strategy, "budget": {"candidates": 60}, "modules": {"Forest": {}}}
        Run.start(api, dataset="digits", **request).work(train=train)
        return fmean(sorted(heights)[:15])

    assert best_quarter("adaptive") < best_quarter("random") / 2


def test_an_untimed_job_takes_the_same_course_on_any_number_of_slots(api):
    def course(slots):
        rng, run = Random(slots), Run.start(api, slots, dataset="digits", budget={"generations": 3})
        orders = run.work(
            train=lambda o, *_: trial_of(o, Random(o.number).uniform(0.1, 0.5), seconds=rng.random())
        )
        return sorted(orders, key=lambda order: order.number), [
            each["params"] for each in run.items("modules")
        ]

    assert all(one == other for one, other in pairwise(map(course, (1, 3))))


def test_a_replay_makes_the_same_decisions_though_its_trials_end_in_another_order(api):
    def train(order, genome, seconds):
        return trial_of(
            order, Random(order.number).uniform(0.1, 0.5), seconds=min(seconds, rng.uniform(0.1, 2))
        )

    rng, courses = Random(0), []
    run = Run.start(api, 3, dataset="digits", budget={"seconds": 8}, training={"cross_validation": False})
    original = run.work(train=train)
    replay = Run(api, run.post("replay")["id"], 2)
    replayed = replay.work(train=train)
    for each, orders in ((run, original), (replay, replayed)):
        modules = [module["params"] for module in each.items("modules")]
        courses.append((sorted(orders, key=lambda order: order.number), modules, each.job()["status"]))
    assert courses[0] == courses[1] and original != replayed
