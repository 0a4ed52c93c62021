"""Every candidate is trained once, in full, and a generation waits for the one before."""

from app.search.schedulers.base import NEW, Scheduler
from app.search.trial import Order


class Classic(Scheduler):
    def next(self) -> list[Order]:
        return [] if self.search.orders or self.out_of_time else [self.screening()] * self.newcomers

    def screening(self, candidate: int = NEW) -> Order:
        return self.order(candidate, "screening", self.config.training.epochs, None)
