"""How the adaptive strategy divides a budget among short, longer and final trainings."""

import math
from dataclasses import dataclass

from app.evolution.genes import Params
from app.evolution.rules import BlueprintRates, Breeding, ModuleRates
from app.search.config import DEFAULT_SECONDS, Budget, JobConfig
from app.search.records import Entrant, Situation

PROMOTION_FACTOR = 4
FINAL_FACTOR = 6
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
    return math.ceil(usual * math.sqrt(max(1.0, _scale(budget))))


def screening_seconds(budget: Budget) -> float | None:
    """A larger budget buys both more candidates and a longer look at each."""
    return 1.5 * _scale(budget) ** 0.7 if budget.seconds else None


def promotions(situation: Situation) -> int:
    return situation.slots if situation.budget.seconds else math.ceil(len(situation.entrants) / 8)


def delivery_seconds(total: float) -> float:
    return min(0.1 * total, 2 + 0.01 * total)


def _improves_with_length(entrant: Entrant) -> bool:
    short, long = entrant.trials[0], entrant.trials[-1]
    return long.score >= short.score and long.loss <= short.loss


def _final_epochs(entrant: Entrant, factor: float) -> float:
    return entrant.best.epochs * (factor if _improves_with_length(entrant) else 1)


def _final_seconds(entrant: Entrant) -> float:
    """A final training has a quarter more rows: those of the validation split."""
    trial = entrant.best
    per_epoch = 1.25 * (trial.seconds - trial.setup_seconds) / trial.epochs
    return trial.setup_seconds + per_epoch * _final_epochs(entrant, FINAL_FACTOR)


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
    starved = champion.best.epochs < 10
    wanted = _final_seconds(champion) * math.ceil(MOST_MEMBERS / situation.slots)
    return end - min(wanted, total * (0.7 if starved else 0.55))


@dataclass(frozen=True)
class Member:
    candidate: int
    epochs: int
    seconds: float | None


def final_members(config: JobConfig, situation: Situation) -> list[Member]:
    """The trainings whose networks are averaged in the delivered model."""
    champion = situation.leaders[0]
    room = max(1, config.limits.parameters // max(1, champion.parameters))
    if (total := situation.budget.seconds) is None:
        return [Member(champion.number, math.ceil(_final_epochs(champion, 2)), None)] * min(2, room)
    left = total - delivery_seconds(total) - situation.spent.seconds
    if left < champion.best.seconds:
        return []
    rounds = max(1, round(left / _final_seconds(champion)))
    count = min(rounds * situation.slots, MOST_MEMBERS, room)
    seconds = left / math.ceil(count / situation.slots)
    return [Member(champion.number, math.ceil(_final_epochs(champion, FINAL_FACTOR * 2)), seconds)] * count
