"""What a job does next. A pure function of its stored state and its results so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.evolution import codeepneat, founders
from app.evolution.founders import Design
from app.evolution.rules import Rules
from app.evolution.state import Genome
from app.search import metrics, pareto, schedule
from app.search.config import JobConfig, Start
from app.search.records import Entrant, Order, Reading, Search, Situation, Stage, Step
from app.search.schedule import Member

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
        designs = self.designs if self.config.strategy != "classic" else ()
        return self._open(self._noted(Search(evolution=start.state or founders.init(self.rules, designs))))

    def proceed(self, search: Search) -> Step:
        search = self._noted(search)
        # A slot that is being replaced is missing for a few seconds. The plan should still count on it.
        recent = [reading.slots for reading in (search.readings or {}).values()][-RECENT_READINGS:]
        situation = replace(self.situation, slots=max([self.situation.slots, *recent]))
        return replace(self, situation=situation)._decide(search)

    def _noted(self, search: Search) -> Search:
        if search.readings is None or not self.situation.budget.seconds:
            return search
        reading = Reading(seconds=self.situation.spent.seconds, slots=self.situation.slots)
        return search.replace(readings=search.readings | {search.last_order: reading})

    def _decide(self, search: Search) -> Step:
        if search.phase == "closed":
            return self._next_generation(search)
        if search.phase == "final":
            return Step(search.replace(phase="closed", orders=[]))
        if self.situation.unfinished and not self._out_of_time():
            return Step(search, self.situation.unfinished, self._deadline())
        if search.phase == "screening" and (promoted := self._promoted()):
            return self._order(search, "promotion", promoted, self._deadline())
        return self._close(search)

    def _open(self, search: Search, most: int | None = None) -> Step:
        genomes = codeepneat.ask(self.rules, search.evolution)[:most]
        if limit := self.situation.budget.candidates:
            genomes = genomes[: limit - self.situation.spent.candidates]
        candidates = dict(enumerate(genomes, search.last_candidate + 1))
        search = search.replace(entrants=list(candidates), last_candidate=max(candidates))
        members = [self._training(number, 1) for number in candidates]
        return replace(self._order(search, "screening", members, self._deadline()), candidates=candidates)

    def _training(self, candidate: int, factor: int) -> Member:
        seconds = (
            None if self.config.strategy == "classic" else schedule.screening_seconds(self.situation.budget)
        )
        return Member(candidate, self.config.training.epochs * factor, seconds and seconds * factor)

    def _promoted(self) -> list[Member]:
        """Successive halving: the generation's best new networks get a longer training."""
        if self.config.strategy == "classic" or self._out_of_time() or self._target_reached():
            return []
        known = {leader.digest for leader in self.situation.leaders if len(leader.trials) > 1}
        distinct: dict[str, int] = {}
        for entrant in self._ranked():
            if entrant.digest not in known:
                distinct.setdefault(entrant.digest, entrant.number)
        chosen = list(distinct.values())[: schedule.promotions(self.situation)]
        return [self._training(number, schedule.PROMOTION_FACTOR) for number in chosen]

    def _ranked(self) -> list[Entrant]:
        scored = {entrant.number: entrant for entrant in self.situation.entrants if entrant.trials}
        if size := self.config.minimize:
            points = {number: (e.best.score, getattr(e, size)) for number, e in scored.items()}
            return [scored[number] for number in pareto.ranking(points)]
        return sorted(scored.values(), key=lambda entrant: entrant.rank)

    def _close(self, search: Search) -> Step:
        ranked = self._ranked()
        scored: list[tuple[Genome, float | None]] = [
            (entrant.genome, 1 - place / len(ranked) if self.config.minimize else entrant.best.score)
            for place, entrant in enumerate(ranked)
        ]
        scored += [(entrant.genome, None) for entrant in self.situation.entrants if entrant.failed]
        credited = codeepneat.credit(self.rules, search.evolution, scored)
        spent = replace(self.situation.spent, generations=self.situation.spent.generations + 1)
        after = replace(self, situation=replace(self.situation, spent=spent))
        step = after._next_generation(search.replace(evolution=credited, phase="closed", orders=[]))
        return replace(step, closed=credited)

    def _next_generation(self, search: Search) -> Step:
        if reason := self._stop_reason():
            return replace(self._finish(search, reason), stop_reason=reason)
        advance = founders.redraw if self.config.strategy == "random" else codeepneat.breed
        return self._open(search.replace(evolution=advance(self.rules, search.evolution)))

    def _finish(self, search: Search, reason: str) -> Step:
        """Classic candidates were trained in full, and one that met the target is delivered as it is."""
        if self.config.strategy == "classic" or reason == "target_fitness" or not self.situation.leaders:
            return Step(search)
        members = schedule.final_members(self.config, self.situation)
        total = self.situation.budget.seconds
        deadline = total and total - schedule.delivery_seconds(total)
        return self._order(search, "final", members, deadline) if members else Step(search)

    def _stop_reason(self) -> str | None:
        budget, spent = self.situation.budget, self.situation.spent
        if self._target_reached():
            return "target_fitness"
        if budget.generations and spent.generations >= budget.generations:
            return "generations"
        if budget.candidates and spent.candidates >= budget.candidates:
            return "candidates"
        if not self.situation.leaders and spent.generations >= HOPELESS_GENERATIONS:
            return "all_failed"
        return "seconds" if self._out_of_time() else None

    def _target_reached(self) -> bool:
        target, leaders = self.situation.budget.target_fitness, self.situation.leaders
        if target is None or not leaders:
            return False
        return leaders[0].best.score >= target * metrics.direction(self.config.metric)

    def _deadline(self) -> float | None:
        return schedule.search_deadline(self.config, self.situation)

    def _out_of_time(self) -> bool:
        deadline = self._deadline()
        return deadline is not None and self.situation.spent.seconds >= deadline - schedule.SHORTEST_TRAINING

    def _order(self, search: Search, stage: Stage, members: list[Member], deadline: float | None) -> Step:
        orders = [
            Order(
                number=search.last_order + place + 1,
                candidate=member.candidate,
                stage=stage,
                epochs=member.epochs,
                seconds=member.seconds
                and min(member.seconds, SHARE_OF_THE_LIMIT * self.config.limits.seconds),
                repeat=sum(earlier.candidate == member.candidate for earlier in members[:place])
                if stage == "final"
                else 0,
            )
            for place, member in enumerate(members)
        ]
        search = search.replace(phase=stage, orders=orders, last_order=orders[-1].number)
        return Step(search, orders, deadline)
