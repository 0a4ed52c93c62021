from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from app.evolution.founders import Design
from app.evolution.rules import Rules
from app.evolution.state import Genome, State
from app.search.config import JobConfig
from app.search.selection import Votes
from app.search.trial import Candidate


@dataclass(frozen=True)
class Proposer(ABC):
    config: JobConfig
    rules: Rules
    candidates: dict[int, Candidate]
    ensemble: Votes
    breeds_whole_generations: ClassVar[bool] = False
    """Then it needs every score before it breeds, and a part of a generation is never filled up."""

    @property
    def generation_size(self) -> int:
        return self.rules.sizes.genomes

    @abstractmethod
    def init(self, designs: Sequence[Design]) -> tuple[State, list[Genome]]:
        """The first populations, and the genomes that open the first generation."""

    @abstractmethod
    def ask(self, state: State, first: int, count: int) -> tuple[State, list[Genome]]:
        """Up to `count` genomes of one generation. They will be numbered from `first`."""

    @abstractmethod
    def tell(self, state: State, generation: list[Candidate]) -> tuple[State, State]:
        """A generation has ended. Returns the state to go on from, and the one to show for it."""
