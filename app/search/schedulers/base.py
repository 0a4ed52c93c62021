from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from app.search import ranking
from app.search.config import JobConfig
from app.search.records import Search, Situation
from app.search.schedulers import lengths
from app.search.selection import Votes
from app.search.trial import Candidate, Order, Rung, probe

NEW = 0
"""An order's number until the planner gives it one; and its candidate, if the proposer is to name that."""
SHARE_OF_THE_LIMIT = 0.9
"""A paced training is planned to end before `limits.seconds` would fail it."""
HOPELESS = 3
"""Times a probe's loss. Training from scratch does not close such a gap within the budget."""


@dataclass(frozen=True)
class Scheduler(ABC):
    config: JobConfig
    situation: Situation
    search: Search
    ensemble: Votes
    newcomers: int
    """The most new candidates that it may order now."""

    @abstractmethod
    def next(self) -> list[Order]: ...

    @abstractmethod
    def screening(self, candidate: int = NEW) -> Order:
        """A candidate's first trial."""

    def order(self, candidate: int, rung: Rung, epochs: float, seconds: float | None) -> Order:
        most = SHARE_OF_THE_LIMIT * self.config.limits.seconds / self.config.training.folds
        seconds = seconds and min(seconds, most)
        return Order(
            number=NEW, candidate=candidate, rung=rung, epochs=max(1, round(epochs)), seconds=seconds
        )

    @cached_property
    def leaders(self) -> list[Candidate]:
        return ranking.leaders(self.config, self.situation.candidates.values())

    def is_outclassed(self, family: list[Candidate]) -> bool:
        """Whether its best, the first, is still far behind a probe after a promotion."""
        losses = [each.ladder[-1].loss or 0 for each in self.leaders if probe(each.genome)]
        ladder = family[0].ladder
        return bool(losses and ladder[1:]) and (ladder[-1].loss or 0) > HOPELESS * min(losses)

    @cached_property
    def deadline(self) -> float | None:
        """When the last training must have ended."""
        if not (total := self.situation.budget.seconds):
            return total
        testing = lengths.testing_seconds(total, self.ensemble, self.situation.profile)
        return total - lengths.delivery_seconds(total, self.ensemble) - testing

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.deadline is None else self.deadline - self.situation.spent.seconds

    @property
    def out_of_time(self) -> bool:
        return self.seconds_left < lengths.SHORTEST_TRAINING
