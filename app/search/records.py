"""What the planner reads and writes."""

from dataclasses import dataclass, field
from typing import Literal, Self

from app.datasets.profile import Profile
from app.evolution.records import Record
from app.evolution.state import Genome, State
from app.search.config import Budget
from app.search.trial import Candidate, Order


class Tally(Record):
    """How many trainings a job has carried out."""

    succeeded: int
    failed: int


class Search(Record):
    """A job's whole stored state."""

    version: Literal[2] = 2
    evolution: State
    generations: list[list[int]] = []
    """The candidates of each generation that has not ended, oldest first."""
    vacancies: int = 0
    """How many more candidates the newest of these takes."""
    designs: int = 0
    """How many of the first candidates are the preset's designs."""
    orders: list[Order] = []
    """Those whose trials the planner has not seen yet."""
    closing: bool = False
    """Whether the final trainings have been ordered."""
    last_candidate: int = 0
    last_order: int = 0
    decisions: int = 0
    resumed: bool = False
    before_resuming: Tally | None = None

    def reopened(self, tally: Tally | None = None) -> Self:
        orders = [order for order in self.orders if order.rung in ("screening", "promotion")]
        return self.replace(resumed=True, closing=False, orders=orders, before_resuming=tally)


class Reading(Record):
    """All that a decision knew of the machine. A replay follows these."""

    seconds: float
    """Of the current budget."""
    slots: int
    idle: bool
    """Whether no training was queued or running."""
    told: list[int]
    """The orders whose trials were new."""


@dataclass(frozen=True)
class Spent:
    """What has been used of the current budget."""

    generations: int = 0
    candidates: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Situation:
    budget: Budget
    spent: Spent
    slots: int
    idle: bool = True
    candidates: dict[int, Candidate] = field(default_factory=dict)
    """The recent ones, and all that still have weights or unfinished orders."""
    sole: bool = False
    """Whether the job trains one given genome."""
    profile: Profile | None = None


@dataclass
class Step:
    """What happens next. The search is over once it has no orders left."""

    search: Search
    orders: list[Order] = field(default_factory=list)
    """To be queued."""
    deadline: float | None = None
    """When the orders must have ended, in seconds of the current budget."""
    born: dict[int, Genome] = field(default_factory=dict)
    closed: list[State] = field(default_factory=list)
    """The generations that just ended, with their members' scores."""
    dropped: list[int] = field(default_factory=list)
    """The trials whose weights are needed no more."""
    stop_reason: str | None = None
