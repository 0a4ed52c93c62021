"""Asynchronous successive halving. Families race apart, as a forest is done long before a network is."""

import math
from functools import cached_property
from itertools import filterfalse
from statistics import median

from app.search import ranking
from app.search.schedulers import lengths
from app.search.schedulers.base import NEW, Scheduler
from app.search.schedulers.finals import Finals
from app.search.schedulers.lengths import FACTOR
from app.search.trial import NETWORK, RUNGS, Candidate, Order, Rung

LEAST_SEARCH = 0.25
MOST_PLAYOFF = 0.21
"""As shares of the budget."""
PLAYOFF_GROWTH = 3
EPOCHS_TO_JUDGE = 3
SCORING_IN_EPOCHS = 1 / 12
"""A quarter of the rows, at a third of the cost."""


class Halving(Scheduler):
    def next(self) -> list[Order]:
        if self.search.closing or self.out_of_time:
            return []
        return self._by_the_clock() if self.situation.budget.seconds else self._in_step()

    def screening(self, candidate: int = NEW) -> Order:
        return self._on("screening", candidate).replace(most_flops=self._most_flops)

    @cached_property
    def _most_flops(self) -> int | None:
        seconds, folds = lengths.seconds_on("screening", self.situation.budget), self.config.training.folds
        known = [trial for each in self._families.get(NETWORK, []) for trial in each.ladder]
        if not (seconds and known):
            return None
        speed = max((each.flops or 0) * each.epochs * folds / each.training_seconds for each in known)
        return max(round(speed * seconds / SCORING_IN_EPOCHS), *(each.flops or 0 for each in known))

    def _on(self, rung: Rung, candidate: int) -> Order:
        epochs = self.config.training.epochs * FACTOR ** RUNGS.index(rung)
        return self.order(candidate, rung, epochs, lengths.seconds_on(rung, self.situation.budget))

    def _in_step(self) -> list[Order]:
        """Without a clock, each decision waits for all trials, so that their order changes nothing."""
        orders = [self._on(rung, each.number) for rung, each in self._promotable()]
        return orders or [self.screening()] * self.newcomers or self._finals.orders()

    def _by_the_clock(self) -> list[Order]:
        # A few more than there are slots, so that a slot that comes free finds work waiting.
        room = math.ceil(1.5 * self.situation.slots) - len(self.search.orders)
        if room <= 0:
            return []
        left = self._search_ends - self.situation.spent.seconds - self._screening_seconds
        longer = self._longer(left, room)
        searching = longer or self._awaited or (left > 0 and not self._exhausted)
        if not searching and (finals := self._finals.orders()):
            return finals
        fits = self._screening_seconds < 2 * self.seconds_left
        return longer + [self.screening()] * min(room - len(longer), self.newcomers * fits)

    def _longer(self, left: float, room: int) -> list[Order]:
        """Those that end within the search. One that settles the finals may end later."""
        if self._playoff and (left < 1.2 * self._playoff_seconds or self._exhausted):
            return [self._on("playoff", each.number) for each in self._playoff]
        return [
            self._on(rung, each.number)
            for rung, each in self._promotable(last_call=left <= 0)
            if self._seconds(each, rung) < max(left, self._settles(each, rung) * self.seconds_left / 4)
        ][:room]

    def _settles(self, candidate: Candidate, rung: Rung) -> bool:
        """Whether this trial says how long the finals should be, or whose they are."""
        first = candidate.family not in self._promoted or candidate.number <= self.search.designs
        return first and rung == "promotion"

    @cached_property
    def _promoted(self) -> set[str]:
        return {each.family for each in self.leaders if each.at("promotion")}

    @cached_property
    def _unsettled(self) -> set[str]:
        """The families whose leader is not known yet, as one of their first designs is being promoted."""
        known, orders = self.situation.candidates, self.search.orders
        return {known[o.candidate].family for o in orders if self._settles(known[o.candidate], o.rung)}

    @property
    def _exhausted(self) -> bool:
        return not (self.newcomers or self.search.orders)

    @property
    def _awaited(self) -> bool:
        return bool(self._unsettled) or any(order.rung == "playoff" for order in self.search.orders)

    @cached_property
    def _families(self) -> dict[str, list[Candidate]]:
        """Best first."""
        return ranking.by_family(self.leaders)

    @cached_property
    def _finals(self) -> Finals:
        return Finals(self, self._families)

    def _has_been_on(self, candidate: Candidate, rung: Rung) -> bool:
        return (candidate.number, rung) in self._ordered

    @cached_property
    def _ordered(self) -> set[tuple[int, Rung]]:
        done = (trial.order for each in self.leaders for trial in each.trials)
        return {(order.candidate, order.rung) for order in (*done, *self.search.orders)}

    def _promotable(self, *, last_call: bool = False) -> list[tuple[Rung, Candidate]]:
        """The best quarter of a rung goes up where length has paid. At the end, its best always does."""
        ending = last_call or self._exhausted
        found: list[tuple[Rung, Candidate]] = []
        for family in filterfalse(self.is_outclassed, self._families.values()):
            for below, rung in ((RUNGS[1], RUNGS[2]), (RUNGS[0], RUNGS[1])):
                ranked = ranking.distinct(ranking.on_rung(self.config, family, below))
                seats = max((len(ranked) + 1) // FACTOR, int(ending and rung == "promotion"))
                free = seats - sum(self._has_been_on(each, rung) for each in family)
                if not self._length_pays(family, rung):
                    seats = min(seats, int(rung == "promotion"))
                waiting = [each for each in ranked[:seats] if not self._has_been_on(each, rung)]
                found += [
                    (rung, each) for each in waiting[: max(free, int(ending and ranked[:1] == waiting[:1]))]
                ]
            if any(self._has_been_on(each, "promotion") or ("promotion", each) in found for each in family):
                due = [
                    each for each in self._challenger(family, "promotion") if ("promotion", each) not in found
                ]
                found += [("promotion", each) for each in due]
        return found

    def _length_pays(self, family: list[Candidate], rung: Rung) -> bool:
        if rung == "playoff":
            return lengths.growth(family) >= PLAYOFF_GROWTH
        return len(known := lengths.gains(family, rung)) < 2 or median(known) > 0

    def _seconds(self, candidate: Candidate, rung: Rung) -> float:
        """What its trial on this rung would take."""
        known = candidate.ladder[-1]
        factor = FACTOR ** (RUNGS.index(rung) - RUNGS.index(known.order.rung))
        most = (lengths.seconds_on(rung, self.situation.budget) or 0) * self.config.training.folds
        return float(known.setup_seconds + min(known.training_seconds * factor, most))

    @property
    def _screening_seconds(self) -> float:
        return median([each.ladder[0].seconds for each in self.leaders] or [0.0])

    @cached_property
    def _playoff(self) -> list[Candidate]:
        """A family that is far from trained out gets one playoff, however few were promoted."""
        total, contenders = self.situation.budget.seconds or 0, []
        for name, family in self._families.items():
            settled = name in self._promoted - self._unsettled
            if settled and self._length_pays(family, "playoff") and not self.is_outclassed(family):
                begun = any(self._has_been_on(each, "playoff") for each in family)
                own = ranking.distinct([*family[: 1 - begun], *self._challenger(family, "playoff")])
                contenders += [each for each in own if not self._has_been_on(each, "playoff")]
        finals_follow = not self.config.training.cross_validation
        most = min(MOST_PLAYOFF * total, self.seconds_left / 2) if finals_follow else self.seconds_left
        return [each for each in contenders if self._seconds(each, "playoff") <= most]

    def _challenger(self, family: list[Candidate], rung: Rung) -> list[Candidate]:
        """Short trials favour small networks. So the largest design goes up too, if it was cut short."""
        designs = [each for each in family if each.number <= self.search.designs and each.family == NETWORK]
        if self.config.minimize or not designs or lengths.growth(family) < PLAYOFF_GROWTH:
            return []
        largest = max(designs, key=lambda each: each.ladder[0].flops or 0)
        known = largest.ladder[-1]
        epochs = known.epochs * FACTOR ** (RUNGS.index(rung) - RUNGS.index(known.order.rung))
        below = RUNGS.index(known.order.rung) < RUNGS.index(rung)
        unjudged = below and known.cut_short(self.config.training.folds) and epochs >= EPOCHS_TO_JUDGE
        return [largest] if unjudged and not self._has_been_on(largest, rung) else []

    @property
    def _playoff_seconds(self) -> float:
        return max((self._seconds(each, "playoff") for each in self._playoff), default=0)

    @cached_property
    def _search_ends(self) -> float:
        assert self.deadline and self.situation.budget.seconds
        least = LEAST_SEARCH * self.situation.budget.seconds * (1 + bool(self.config.minimize))
        return min(max(self.deadline - self._finals.seconds, least + self._playoff_seconds), self.deadline)
