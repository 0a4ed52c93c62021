"""How large the adaptive strategy's generations are, and how long their trainings."""

import math
from dataclasses import dataclass

from app.evolution.genes import Params
from app.evolution.rules import BlueprintRates, Breeding, ModuleRates
from app.search.config import DEFAULT_SECONDS, Budget
from app.search.records import Situation

PROMOTION_FACTOR = 4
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


@dataclass(frozen=True)
class Allotment:
    candidate: int
    epochs: int
    seconds: float | None
    inherits: int | None = None


def _scale(budget: Budget) -> float:
    return (budget.seconds or DEFAULT_SECONDS) / DEFAULT_SECONDS


def population(budget: Budget, slots: int) -> Params:
    blueprints = min(max(6, 3 * slots), 200) if budget.seconds else 10
    return {"blueprints": blueprints, "modules": 2 * blueprints, "genomes_per_blueprint": 1}


def screening_epochs(usual: int, budget: Budget) -> int:
    return round(usual * math.sqrt(max(1.0, _scale(budget))))


def screening_seconds(budget: Budget) -> float | None:
    """A larger budget buys both more candidates and a longer look at each."""
    return 1.5 * _scale(budget) ** 0.7 if budget.seconds else None


def promotions(situation: Situation) -> int:
    return situation.slots if situation.budget.seconds else math.ceil(len(situation.candidates) / 8)


def without_a_stand_in(budget: Budget) -> Budget:
    """What is left if the delivery trains a network for `test_new_groups`, as long as a promotion."""
    if not (total := budget.seconds):
        return budget
    return budget.replace(
        seconds=total - min(0.15 * total, PROMOTION_FACTOR * (screening_seconds(budget) or 0))
    )


def last_training_ends(total: float) -> float:
    """The rest of the budget is for the delivery."""
    return total - min(0.1 * total, 2 + 0.01 * total)
