"""Each strategy is a proposer and a scheduler."""

from dataclasses import dataclass, replace

from app.search.config import JobConfig
from app.search.proposers import classic as classic_proposer
from app.search.proposers.base import Proposer
from app.search.proposers.steady import Evolution, RandomSearch
from app.search.schedulers import classic as classic_scheduler
from app.search.schedulers.base import Scheduler
from app.search.schedulers.external import External
from app.search.schedulers.halving import Halving


@dataclass(frozen=True)
class Strategy:
    proposer: type[Proposer]
    scheduler: type[Scheduler]
    ensembles: bool = True
    """If not, it delivers its best candidate alone, and keeps only its leaders' weights."""


STRATEGIES = {
    "adaptive": Strategy(Evolution, Halving),
    "random": Strategy(RandomSearch, Halving),
    "classic": Strategy(classic_proposer.Classic, classic_scheduler.Classic, ensembles=False),
}


def strategy_of(config: JobConfig) -> Strategy:
    strategy = STRATEGIES[config.strategy]
    return replace(strategy, scheduler=External, ensembles=False) if config.is_external else strategy
