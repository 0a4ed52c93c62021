"""Every candidate is scored once, by a caller. A generation's worth of trials is on offer at a time."""

from functools import cached_property

from app.search.schedulers.classic import Classic
from app.search.trial import Order


class External(Classic):
    def next(self) -> list[Order]:
        room = 0 if self.out_of_time else self.config.population.genomes - len(self.search.orders)
        return [self.screening()] * min(room, self.newcomers)

    @cached_property
    def deadline(self) -> float | None:
        """Nothing is delivered, so the whole budget is the callers'."""
        return self.situation.budget.seconds
