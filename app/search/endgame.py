"""What follows the generations of an adaptive job: a playoff, then the final trainings."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from statistics import fmean

from app.search import ensembles
from app.search.config import JobConfig
from app.search.records import Candidate, Situation, Sole
from app.search.schedule import PROMOTION_FACTOR, Allotment, last_training_ends

MOST_GROWTH = 8
GROWTH_PER_GAIN = 30
MOST_MEMBERS = 8
MOST_PLAYOFF_ROUNDS = 3
LEAST_PLAYOFF_FACTOR = 3
"""A playoff must be this many times as long as a promotion, or it tells nothing new."""
FEW_EPOCHS = 10
EPOCHS_TO_JUDGE = 5
REFIT_ROWS = 1.25
"""A final training has a quarter more rows: those of the validation split."""


@dataclass(frozen=True)
class Shares:
    """Of a timed job's budget."""

    least_search: float
    most_playoff: float


USUAL = Shares(0.27, 0.18)
UNDERTRAINED = Shares(0.13, 0.18)
"""Where a promotion affords few epochs, more training buys more than more candidates do."""
PARETO = Shares(0.45, 0.3)


@dataclass(frozen=True)
class Endgame:
    """Its situation must have a leader."""

    config: JobConfig
    situation: Situation

    def search_deadline(self, total: float, *, playoff: bool) -> float:
        """When the generations must end. After the playoff they go on only with what the final can spare."""
        latest = last_training_ends(total) - self._final_seconds
        if not playoff:
            return latest
        return max(latest - self._playoff_seconds(total), self._shares.least_search * total)

    def playoff(self, total: float) -> tuple[list[Allotment], float]:
        """The trainings that compare a few candidates at nearly full length, and when they must end.

        Short trainings favour small networks and weak regularisation, which long ones punish.
        """
        planned, now = self._playoff_seconds(total), self.situation.spent.seconds
        left = last_training_ends(total) - now
        seconds = min(planned, left - min(self._final_seconds, left / 2))
        if not planned or seconds < planned / 2:
            return [], now
        contenders = self._contenders(seconds)
        rounds = math.ceil(len(contenders) / self.situation.slots)
        epochs = math.ceil(self.config.training.epochs * PROMOTION_FACTOR * self._growth)
        longest_first = sorted(contenders, key=lambda contender: -contender.epoch_seconds)
        return [Allotment(each.number, epochs, seconds / rounds) for each in longest_first], now + seconds

    def final(self) -> list[Allotment]:
        """The trainings whose networks are averaged in the delivered model.

        Where length still pays, a design's first one goes on from its best weights. Its others start
        afresh, because networks that differ make a better mean.
        """
        kept = [design for design in self._designs if design.number in self.situation.errors]
        sources = {design.number: design.best.order for design in kept if self._length_pays}
        return [replace(each, inherits=sources.pop(each.candidate, None)) for each in self._allotments()]

    def longer(self, sole: Sole) -> list[Allotment]:
        """One more training of a job's only network: from its latest weights, for twice its most epochs."""
        epochs, seconds = math.ceil(2 * sole.most_epochs), None
        if total := self.situation.budget.seconds:
            epochs = max(epochs, self._epochs_to_fill(self._champion))
            if (seconds := last_training_ends(total) - self.situation.spent.seconds) <= 0:
                return []
        return [Allotment(self._champion.number, epochs, seconds, sole.latest_weights)]

    def _allotments(self) -> list[Allotment]:
        if (total := self.situation.budget.seconds) is None:
            return [
                Allotment(design.number, math.ceil(min(self._epochs(design), 2 * design.best.epochs)), None)
                for design in islice(cycle(self._designs), min(2, self._seats))
            ]
        left, slots = last_training_ends(total) - self.situation.spent.seconds, self.situation.slots
        if left < self._designs[0].best.seconds:
            return []
        rounds = max(1, round(left / self._round_seconds))
        whole_rounds = self._seats // slots * slots or self._seats
        seated = list(islice(cycle(self._designs), min(rounds * slots, whole_rounds)))
        if len(seated) <= slots:
            return [Allotment(design.number, self._epochs_to_fill(design), left) for design in seated]
        # Each gets its share of all slots' time. The longest go first, so that the slots end together.
        stretch = left * slots / sum(map(self._seconds, seated))
        return [
            Allotment(design.number, self._epochs_to_fill(design), stretch * self._seconds(design))
            for design in sorted(seated, key=lambda design: -self._seconds(design))
        ]

    @property
    def _champion(self) -> Candidate:
        return self.situation.leaders[0]

    @cached_property
    def _growth(self) -> float:
        """How much longer the next training is: more, the more that the last lengthening lowered the loss."""
        for leader in sorted(self.situation.leaders, key=lambda each: each.trials[-1].rung != "playoff"):
            if len(leader.trials) > 1:
                short, long = leader.trials[-2:]
                if long.epochs > short.epochs:
                    gain = 1 - long.loss / short.loss if short.loss else 0
                    return min(max(1, 1 + GROWTH_PER_GAIN * gain), MOST_GROWTH)
        return MOST_GROWTH

    @property
    def _length_pays(self) -> bool:
        return self._growth > PROMOTION_FACTOR

    @property
    def _shares(self) -> Shares:
        if self.config.minimize:
            return PARETO
        undertrained = self._champion.best.epochs < FEW_EPOCHS and self._length_pays
        return UNDERTRAINED if undertrained else USUAL

    def _playoff_seconds(self, total: float) -> float:
        """0 if there is to be none."""
        most = self._shares.most_playoff * total
        promotion = PROMOTION_FACTOR * self._champion.trials[0].training_seconds
        if min(most / promotion, self._growth) < LEAST_PLAYOFF_FACTOR or len(self.situation.leaders) < 2:
            return 0
        return min(most, MOST_PLAYOFF_ROUNDS * self._seconds(self._champion))

    def _contenders(self, seconds: float) -> list[Candidate]:
        if size := self.config.minimize:
            return self._best_of_each_size(size)[: MOST_PLAYOFF_ROUNDS * self.situation.slots]
        rounds = max(1, round(seconds / self._seconds(self._champion)))
        distinct: dict[str, Candidate] = {}
        for contender in (self._champion, *self._challenger(seconds / rounds), *self.situation.leaders):
            distinct.setdefault(contender.digest, contender)
        return list(distinct.values())[: max(2, rounds * self.situation.slots)]

    def _challenger(self, seconds: float) -> list[Candidate]:
        """The largest design that the search saw too little of to judge, and that the playoff can."""
        unjudged = [
            design
            for design in self.situation.favoured
            if design.trials[-1].epochs < EPOCHS_TO_JUDGE < seconds / design.epoch_seconds
        ]
        return sorted(unjudged, key=lambda design: -design.flops)[:1]

    def _best_of_each_size(self, size: str) -> list[Candidate]:
        """One for each halving of the champion's size, from the champion down."""
        best: dict[int, Candidate] = {}
        by_screening = sorted(self.situation.favoured, key=lambda each: -each.trials[0].score)
        for each in (self._champion, *by_screening):
            halvings = math.log2(max(1, getattr(self._champion, size)) / max(1, getattr(each, size)))
            best.setdefault(max(0, round(halvings)), each)
        return [best[halvings] for halvings in sorted(best)]

    @cached_property
    def _designs(self) -> list[Candidate]:
        kind = _error_scale(self._champion)
        leaders = {each.number: each for each in self.situation.leaders if _error_scale(each) == kind}
        return [leaders[number] for number in ensembles.choose(list(leaders), self.situation.errors)]

    @property
    def _seats(self) -> int:
        room = self.config.limits.parameters // max(1, *(design.parameters for design in self._designs))
        return 1 if self.config.minimize else max(1, min(room, max(MOST_MEMBERS, self.situation.slots)))

    @property
    def _round_seconds(self) -> float:
        return fmean(map(self._seconds, self._designs))

    @property
    def _final_seconds(self) -> float:
        """What filling every seat would take."""
        return self._round_seconds * math.ceil(self._seats / self.situation.slots)

    def _epochs(self, design: Candidate) -> float:
        if len(design.trials) == 1:
            return design.best.epochs * self._growth * min(self._growth, PROMOTION_FACTOR)
        short, long = design.trials[-2:]
        return long.epochs * self._growth if long.loss <= short.loss else design.best.epochs

    def _seconds(self, design: Candidate) -> float:
        return design.trials[-1].setup_seconds + REFIT_ROWS * design.epoch_seconds * self._epochs(design)

    def _epochs_to_fill(self, design: Candidate) -> int:
        """More than planned, so that the clock ends the training. Where length still pays most, far more."""
        return math.ceil((4 if self._length_pays else 1.5) * self._epochs(design))


def _error_scale(candidate: Candidate) -> tuple[str, float]:
    """Validation errors can be compared only where these agree. Smoothed labels keep every error above 0."""
    return candidate.best.rung, candidate.genome.blueprint.hyperparameters.get("label_smoothing", 0)
