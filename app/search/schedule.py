"""How the adaptive strategy divides a budget among short, longer and final trainings."""

import math
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

from app.evolution.genes import Params
from app.evolution.rules import BlueprintRates, Breeding, ModuleRates
from app.search import ensembles
from app.search.config import DEFAULT_SECONDS, Budget, JobConfig
from app.search.records import Entrant, Situation

PROMOTION_FACTOR = 4
LONGEST_FINAL_FACTOR = 8
FINAL_FACTOR_PER_GAIN = 30
MOST_MEMBERS = 8
SHORTEST_TRAINING = 0.3
BREEDING = Breeding(
    modules=ModuleRates(max_mutation=0.5),
    blueprints=BlueprintRates(
        add_conn=0.05,
        add_node=0.15,
        rem_conn=0.02,
        rem_node=0.1,
        node_spec=0.08,
        optimizer=0.5,
        crossover=0.1,
    ),
)


def _scale(budget: Budget) -> float:
    return (budget.seconds or DEFAULT_SECONDS) / DEFAULT_SECONDS


def population(budget: Budget, slots: int) -> Params:
    blueprints = min(max(6, 3 * slots), 200) if budget.seconds else 10
    return {"blueprints": blueprints, "modules": 2 * blueprints, "genomes_per_blueprint": 1}


def screening_epochs(usual: int, budget: Budget) -> int:
    return round(usual * math.pow(max(1.0, _scale(budget)), 0.25))


def screening_seconds(budget: Budget) -> float | None:
    """A larger budget buys both more candidates and a longer look at each."""
    return 1.5 * _scale(budget) ** 0.7 if budget.seconds else None


def promotions(situation: Situation) -> int:
    return situation.slots if situation.budget.seconds else math.ceil(len(situation.entrants) / 8)


def delivery_seconds(total: float) -> float:
    return min(0.1 * total, 2 + 0.01 * total)


def _final_factor(situation: Situation) -> float:
    """How much longer a final training is than a promotion: more, the more a promotion lowered the loss."""
    for leader in situation.leaders:
        short, long = leader.trials[0], leader.trials[-1]
        if long.epochs > short.epochs:
            gain = 1 - long.loss / short.loss if short.loss else 0
            return min(max(1, 1 + FINAL_FACTOR_PER_GAIN * gain), LONGEST_FINAL_FACTOR)
    return LONGEST_FINAL_FACTOR


def _final_epochs(entrant: Entrant, situation: Situation) -> float:
    short, long = entrant.trials[0], entrant.trials[-1]
    if long is short:
        return short.epochs * min(_final_factor(situation) ** 2, PROMOTION_FACTOR * _final_factor(situation))
    return long.epochs * _final_factor(situation) if long.loss <= short.loss else entrant.best.epochs


def _final_seconds(entrant: Entrant, situation: Situation) -> float:
    """A final training has a quarter more rows: those of the validation split."""
    trial = entrant.trials[-1]
    per_epoch = 1.25 * (trial.seconds - trial.setup_seconds) / trial.epochs
    return trial.setup_seconds + per_epoch * _final_epochs(entrant, situation)


def search_deadline(config: JobConfig, situation: Situation) -> float | None:
    """When the search must give way to the final training and the delivery."""
    if (total := situation.budget.seconds) is None:
        return None
    end = total - delivery_seconds(total)
    if config.strategy == "classic":
        return end
    if not situation.leaders:
        return end / 2
    champion = situation.leaders[0]
    designs = _designs(situation)
    wanted = _mean_seconds(designs, situation) * math.ceil(_seats(config, designs) / situation.slots)
    if champion.best.epochs < 10 and _final_factor(situation) > PROMOTION_FACTOR:
        return end - total * 0.7
    return end - min(wanted, total * 0.55)


def _designs(situation: Situation) -> list[Entrant]:
    leaders = {leader.number: leader for leader in situation.leaders}
    return [leaders[number] for number in ensembles.choose(list(leaders), situation.errors)]


def _mean_seconds(designs: list[Entrant], situation: Situation) -> float:
    return fmean(_final_seconds(design, situation) for design in designs)


def _seats(config: JobConfig, designs: list[Entrant]) -> int:
    room = max(1, config.limits.parameters // max(1, *(design.parameters for design in designs)))
    return 1 if config.minimize else min(room, MOST_MEMBERS)


@dataclass(frozen=True)
class Member:
    candidate: int
    epochs: int
    seconds: float | None


def final_members(config: JobConfig, situation: Situation) -> list[Member]:
    """The trainings whose networks are averaged in the delivered model."""
    designs = _designs(situation)
    seats = _seats(config, designs)
    if (total := situation.budget.seconds) is None:
        return [
            Member(
                design.number, math.ceil(min(_final_epochs(design, situation), 2 * design.best.epochs)), None
            )
            for design in islice(cycle(designs), min(2, seats))
        ]
    left = total - delivery_seconds(total) - situation.spent.seconds
    if left < designs[0].best.seconds:
        return []
    rounds = max(1, round(left / _mean_seconds(designs, situation)))
    whole_rounds = seats // situation.slots * situation.slots or seats
    seated = list(islice(cycle(designs), min(rounds * situation.slots, whole_rounds)))
    if len(seated) <= situation.slots:
        return [Member(design.number, _epochs_to_fill(design, situation), left) for design in seated]
    # Each gets its share of all slots' time. The longest go first, so that the slots end together.
    stretch = left * situation.slots / sum(_final_seconds(design, situation) for design in seated)
    return [
        Member(design.number, _epochs_to_fill(design, situation), stretch * _final_seconds(design, situation))
        for design in sorted(seated, key=lambda design: -_final_seconds(design, situation))
    ]


def _epochs_to_fill(design: Entrant, situation: Situation) -> int:
    """More than planned, so that the clock ends the training. Where length still pays most, far more."""
    slack = 4 if _final_factor(situation) > PROMOTION_FACTOR else 1.5
    return math.ceil(slack * _final_epochs(design, situation))
