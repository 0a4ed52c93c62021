"""Without cross-validation, the search's leaders are trained again: longer, and on the validation rows too.

Each is trained twice or more. A training leaves out half of those rows, so that together they predict all.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from app.search import memory
from app.search.schedulers import lengths
from app.search.schedulers.base import Scheduler
from app.search.schedulers.lengths import FACTOR
from app.search.trial import NETWORK, Candidate, Order, Trial

MOST_FOR_OTHERS = 0.45
"""Further members of the ensemble join while the finals stay within this share of the budget."""
LEAST_SHARE = 0.15
"""Of the ensemble's votes."""
MORE_ROWS = 1.15


@dataclass(frozen=True)
class Finals:
    scheduler: Scheduler
    families: dict[str, list[Candidate]]
    """Each with its best first."""

    @property
    def seconds(self) -> float:
        """What they would take, at the length that still pays."""
        each = [self._seconds(finalist) for finalist in self._finalists]
        return max([0, *each, self._copies * sum(each) / self.scheduler.situation.slots])

    def orders(self) -> list[Order]:
        """Whole models stop by themselves, so they go first; then the quickest. The last has the rest."""
        left, slots = self.scheduler.seconds_left, self.scheduler.situation.slots
        if not self.scheduler.situation.budget.seconds:
            return [
                order
                for each in self._finalists
                for order in self._orders(each, min(self._growth(each), 2), None)
            ]
        finalists = sorted(
            (each for each in self._finalists if each.ladder[-1].seconds < 2 * left),
            key=lambda each: (each.family == NETWORK, self._seconds(each)),
        )
        spare, orders = left * slots / self._copies, []
        for place, finalist in enumerate(finalists):
            waiting, growth = finalists[place:], self._growth(finalist)
            seconds = min(left, spare * self._share(finalist, waiting)) if waiting[1:] else left
            # Where length pays most, the clock ends the training.
            orders += self._orders(finalist, growth * (FACTOR if growth > FACTOR else 1), seconds)
            spare -= min(seconds, self._seconds(finalist))
        return orders

    def _share(self, finalist: Candidate, among: list[Candidate]) -> float:
        """Of their time. It goes by the votes of each one's family, squared so as not to be spread thin."""

        def claim(candidate: Candidate) -> float:
            votes = sum(
                own for entry, own in self.scheduler.ensemble if entry.candidate.family == candidate.family
            )
            return max(votes / sum(own for _, own in self.scheduler.ensemble), 2 * LEAST_SHARE) ** 2

        return claim(finalist) / sum(map(claim, among))

    def _orders(self, finalist: Candidate, growth: float, seconds: float | None) -> list[Order]:
        """Where length pays, the first goes on from its weights. Networks that differ make a better mean."""
        known = finalist.ladder[-1]
        order = self.scheduler.order(finalist.number, "final", _length(finalist, known) * growth, seconds)
        source = known.order.number if known.weights and self._growth(finalist) > FACTOR else None
        return [
            order.replace(repeat=copy, fold=copy, inherits=None if copy else source)
            for copy in range(self._copies)
        ]

    @property
    def _alone(self) -> bool:
        return bool(self.scheduler.config.minimize) or self.scheduler.situation.sole

    @cached_property
    def _finalists(self) -> list[Candidate]:
        """The best of each family that has votes or is still improving; and others, if time allows."""
        scheduler = self.scheduler
        if scheduler.config.training.cross_validation:
            return []
        if self._alone or not scheduler.leaders:
            return scheduler.leaders[:1]
        votes = Counter(entry.candidate.number for entry, own in scheduler.ensemble for _ in range(own))
        least = LEAST_SHARE * votes.total()
        chosen = [
            family[0]
            for family in self.families.values()
            if sum(votes[each.number] for each in family) >= least
            or (self._growth(family[0]) > FACTOR and not scheduler.is_outclassed(family))
        ]
        room = (scheduler.situation.budget.seconds or 0) * scheduler.situation.slots * MOST_FOR_OTHERS
        for number, _ in votes.most_common():
            other = scheduler.situation.candidates[number]
            if (
                all(each.number != number for each in chosen)
                and 2 * sum(map(self._seconds, [*chosen, other])) < room
            ):
                chosen.append(other)
        return chosen or scheduler.leaders[:1]

    @cached_property
    def _copies(self) -> int:
        if self._alone or not self._finalists:
            return 1
        timed, limit = self.scheduler.situation.budget.seconds, self.scheduler.config.limits.parameters
        wanted = max(2, self.scheduler.situation.slots // len(self._finalists) if timed else 0)
        return max(
            1, min(wanted, limit // max(1, *(each.ladder[-1].parameters or 0 for each in self._finalists)))
        )

    def _growth(self, finalist: Candidate) -> float:
        """On a sample, the gains of length hide in the noise, but new rows pay."""
        sample, profile = self.scheduler.config.training.sample_rows, self.scheduler.situation.profile
        unseen = memory.samples_in(profile, sample) if profile and not profile.text_columns else 1
        return max(lengths.growth(self.families[finalist.family]), min(unseen, FACTOR))

    def _seconds(self, finalist: Candidate) -> float:
        """A network that still gains fast, and never got through its epochs, needs more than it shows."""
        known = finalist.ladder[-1]
        growth = self._growth(finalist)
        if finalist.family == NETWORK and growth > FACTOR and known.cut_short(folds=1):
            growth *= 2
        return known.setup_seconds + MORE_ROWS * known.training_seconds * growth


def _length(candidate: Candidate, trial: Trial) -> float:
    """In an order's epochs. A forest's own are rounds of boosting."""
    return min(trial.epochs, trial.order.epochs) if candidate.family == NETWORK else trial.order.epochs


def longer(scheduler: Scheduler) -> list[Order]:
    """One more training of a job's only network: from its latest weights, for twice its most epochs."""
    candidate, timed = scheduler.leaders[0], scheduler.situation.budget.seconds
    trials = [each for each in candidate.trials if not each.failure]
    epochs = max(_length(candidate, each) for each in trials) * (2 * FACTOR if timed else 2)
    order = scheduler.order(candidate.number, "final", epochs, timed and scheduler.seconds_left)
    source = max((each.order.number for each in trials if each.weights), default=None)
    return [] if scheduler.out_of_time else [order.replace(fold=0, inherits=source)]
