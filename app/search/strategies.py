"""Each strategy is a proposer and a scheduler."""

from app.search.proposers import classic as classic_proposer
from app.search.proposers.base import Proposer
from app.search.proposers.steady import Evolution, RandomSearch
from app.search.schedulers import classic as classic_scheduler
from app.search.schedulers.base import Scheduler
from app.search.schedulers.halving import Halving

STRATEGIES: dict[str, tuple[type[Proposer], type[Scheduler]]] = {
    "adaptive": (Evolution, Halving),
    "random": (RandomSearch, Halving),
    "classic": (classic_proposer.Classic, classic_scheduler.Classic),
}
