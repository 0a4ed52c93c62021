"""What a job does next. A pure function of its stored state and its results so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from app.evolution import codeepneat, founders
from app.evolution.founders import Design
from app.evolution.rules import Rules
from app.evolution.state import Genome
from app.search import pareto, schedule
from app.search.config import JobConfig, Start
from app.search.endgame import Endgame
from app.search.records import Candidate, ClockReading, Order, Rung, Search, Situation, Sole, Step
from app.search.schedule import Allotment
from app.targets import metrics

HOPELESS_GENERATIONS = 3
RECENT_READINGS = 3
SHARE_OF_THE_LIMIT = 0.9
"""A paced training is planned to end before `limits.seconds` would fail it."""


@dataclass(frozen=True)
class Planner:
    config: JobConfig
    rules: Rules
    situation: Situation
    designs: Sequence[Design] = ()

    def begin(self, start: Start) -> Step:
        if start.genome:
            return self._open(
                self._noted(Search(evolution=founders.around(self.rules, start.genome))), most=1
            )
        designed = self.config.strategy != "classic" and not start.state
        designs = founders.fitting(self.rules, self.designs if designed else ())
        evolution = start.state or founders.init(self.rules, designs)
        return self._open(self._noted(Search(evolution=evolution, designs=len(designs))))

    def proceed(self, search: Search) -> Step:
        search = self._noted(search)
        # A slot that is being replaced is missing for a few seconds. The plan should still count on it.
        recent = [reading.slots for reading in (search.readings or {}).values()][-RECENT_READINGS:]
        situation = replace(self.situation, slots=max([self.situation.slots, *recent]))
        return replace(self, situation=situation)._decide(search)

    def _noted(self, search: Search) -> Search:
        if search.readings is None or not self.situation.budget.seconds:
            return search
        reading = ClockReading(seconds=self.situation.spent.seconds, slots=self.situation.slots)
        return search.replace(readings=search.readings | {search.last_order: reading})

    def _decide(self, search: Search) -> Step:
        if search.rung in ("closed", "playoff"):
            return self._next_generation(search.replace(rung="closed", orders=[]))
        if search.rung == "final":
            return Step(search.replace(rung="closed", orders=[]))
        if (unfinished := self._unfinished(search)) and not self._out_of_time(search):
            return Step(search, unfinished, self._deadline(search))
        if search.rung == "screening" and (promoted := self._promoted(search)):
            return self._order(search, "promotion", promoted, self._deadline(search))
        return self._close(search)

    @property
    def _candidates_left(self) -> int | None:
        limit = self.situation.budget.candidates
        return limit and max(0, limit - self.situation.spent.candidates)

    def _unfinished(self, search: Search) -> list[Order]:
        """A new budget may afford only some of the candidates that a cancellation left untrained."""
        return self.situation.unfinished[: self._candidates_left if search.rung == "screening" else None]

    def _open(self, search: Search, most: int | None = None) -> Step:
        genomes = codeepneat.ask(self.rules, search.evolution)[:most][: self._candidates_left]
        candidates = dict(enumerate(genomes, search.last_candidate + 1))
        search = search.replace(candidates=list(candidates), last_candidate=max(candidates))
        members = [self._training(number, 1) for number in candidates]
        return replace(
            self._order(search, "screening", members, self._deadline(search)), candidates=candidates
        )

    def _training(self, candidate: int, factor: int) -> Allotment:
        seconds = (
            None if self.config.strategy == "classic" else schedule.screening_seconds(self.situation.budget)
        )
        return Allotment(candidate, self.config.training.epochs * factor, seconds and seconds * factor)

    def _promoted(self, search: Search) -> list[Allotment]:
        """Successive halving: the generation's best new networks get a longer training."""
        if self.config.strategy == "classic" or self._out_of_time(search) or self._target_reached():
            return []
        known = {leader.digest for leader in self.situation.leaders if len(leader.trials) > 1}
        distinct: dict[str, int] = {}
        for candidate in self._ranked():
            if candidate.digest not in known:
                distinct.setdefault(candidate.digest, candidate.number)
        chosen = list(distinct.values())[: schedule.promotions(self.situation)]
        return [self._training(number, schedule.PROMOTION_FACTOR) for number in chosen]

    def _ranked(self) -> list[Candidate]:
        scored = {candidate.number: candidate for candidate in self.situation.candidates if candidate.trials}
        if size := self.config.minimize:
            points = {number: (e.best.score, getattr(e, size)) for number, e in scored.items()}
            return [scored[number] for number in pareto.ranking(points)]
        return sorted(scored.values(), key=lambda candidate: candidate.rank)

    def _close(self, search: Search) -> Step:
        ranked = self._ranked()
        scored: list[tuple[Genome, float | None]] = [
            (candidate.genome, 1 - place / len(ranked) if self.config.minimize else candidate.best.score)
            for place, candidate in enumerate(ranked)
        ]
        scored += [(candidate.genome, None) for candidate in self.situation.candidates if candidate.failed]
        credited = codeepneat.credit(self.rules, search.evolution, scored)
        spent = replace(self.situation.spent, generations=self.situation.spent.generations + 1)
        after = replace(self, situation=replace(self.situation, spent=spent))
        step = after._next_generation(search.replace(evolution=credited, rung="closed", orders=[]))
        return replace(step, closed=credited)

    def _next_generation(self, search: Search) -> Step:
        if sole := self.situation.sole:
            return self._go_on_alone(search, sole)
        if reason := self._stop_reason(search):
            return self._finish(search, reason)
        advance = founders.redraw if self.config.strategy == "random" else codeepneat.breed
        return self._open(search.replace(evolution=advance(self.rules, search.evolution)))

    def _go_on_alone(self, search: Search, sole: Sole) -> Step:
        """A job of one given network never breeds. A further budget trains it longer, or tries it again."""
        reason = self._stop_reason(search)
        if self.situation.spent.candidates or reason == "target_fitness":
            return self._finish(search, reason or "generations")
        if not self.situation.leaders:
            return self._finish(search, reason) if reason else self._open(search, most=1)
        return self._final(search, self._endgame.longer(sole), reason or "generations")

    def _finish(self, search: Search, reason: str) -> Step:
        """Classic candidates were trained in full, and one that met the target is delivered as it is."""
        if self.config.strategy == "classic" or reason == "target_fitness" or not self.situation.leaders:
            return Step(search, stop_reason=reason)
        total = self.situation.budget.seconds
        if total and search.playoff_due:
            contenders, deadline = self._endgame.playoff(total)
            if contenders:
                return self._order(search.replace(playoff_due=False), "playoff", contenders, deadline)
        return self._final(search, self._endgame.final(), reason)

    def _final(self, search: Search, members: list[Allotment], reason: str) -> Step:
        if not members:
            return Step(search, stop_reason=reason)
        total = self.situation.budget.seconds
        step = self._order(search, "final", members, total and schedule.last_training_ends(total))
        return replace(step, stop_reason=reason)

    @cached_property
    def _endgame(self) -> Endgame:
        return Endgame(self.config, self.situation)

    def _stop_reason(self, search: Search) -> str | None:
        budget, spent = self.situation.budget, self.situation.spent
        if self._target_reached():
            return "target_fitness"
        if budget.generations and spent.generations >= budget.generations:
            return "generations"
        if budget.candidates and spent.candidates >= budget.candidates:
            return "candidates"
        if not self.situation.leaders and spent.generations >= HOPELESS_GENERATIONS:
            return "all_failed"
        return "seconds" if self._out_of_time(search) else None

    def _target_reached(self) -> bool:
        target, leaders = self.situation.budget.target_fitness, self.situation.leaders
        if target is None or not leaders:
            return False
        return leaders[0].best.score >= target * metrics.direction(self.config.metric)

    def _deadline(self, search: Search) -> float | None:
        """When the generations must give way to the endgame and the delivery."""
        if (total := self.situation.budget.seconds) is None:
            return None
        if self.config.strategy == "classic":
            return schedule.last_training_ends(total)
        if not self.situation.leaders:
            return schedule.last_training_ends(total) / 2
        return self._endgame.search_deadline(total, playoff=search.playoff_due)

    def _out_of_time(self, search: Search) -> bool:
        deadline = self._deadline(search)
        return deadline is not None and self.situation.spent.seconds >= deadline - schedule.SHORTEST_TRAINING

    def _order(self, search: Search, rung: Rung, members: list[Allotment], deadline: float | None) -> Step:
        orders = [
            Order(
                number=search.last_order + place + 1,
                candidate=member.candidate,
                rung=rung,
                epochs=member.epochs,
                seconds=member.seconds
                and min(member.seconds, SHARE_OF_THE_LIMIT * self.config.limits.seconds),
                repeat=sum(earlier.candidate == member.candidate for earlier in members[:place]),
                inherits=member.inherits,
                fold=place if rung == "final" else None,
            )
            for place, member in enumerate(members)
        ]
        search = search.replace(rung=rung, orders=orders, last_order=orders[-1].number)
        return Step(search, orders, deadline)
