"""What a job does next. A pure function of its stored state, its trials so far and a reading of the clock."""

from collections.abc import Sequence
from dataclasses import replace

from app.evolution import codeepneat, founders, heirs
from app.evolution.founders import Design
from app.evolution.rules import Rules
from app.evolution.state import Genome, State
from app.search import ranking, selection
from app.search.config import JobConfig, Start
from app.search.records import Search, Situation, Step
from app.search.schedulers import finals
from app.search.schedulers.base import NEW, Scheduler
from app.search.strategies import strategy_of
from app.search.trial import Candidate, Order, digest
from app.targets import metrics

HOPELESS_GENERATIONS = 3


def waits_for_all(config: JobConfig, timed: bool) -> bool:
    """Whether the job's next decision comes only once all its trainings have ended."""
    return strategy_of(config).proposer.breeds_whole_generations or not timed


def model_of(config: JobConfig, situation: Situation) -> selection.Votes:
    """What the job would deliver now."""
    candidates = situation.candidates.values()
    if config.is_external or not any(each.ladder for each in candidates):
        return []
    ensembles = strategy_of(config).ensembles
    alone = not ensembles or config.minimize or situation.sole or _on_target(config, situation)
    return (selection.single if alone else selection.ensemble)(config, candidates)


def _on_target(config: JobConfig, situation: Situation) -> bool:
    if (target := situation.budget.target_fitness) is None:
        return False
    best = ranking.leaders(config, situation.candidates.values())[:1]
    return any(
        ranking.score(config, each.ladder[-1]) >= target * metrics.direction(config.metric) for each in best
    )


class Planner:
    """It makes one decision."""

    def __init__(self, config: JobConfig, rules: Rules, situation: Situation) -> None:
        self.config, self.rules = config, rules
        self.situation = replace(situation, candidates=dict(situation.candidates))
        self.ensemble = model_of(config, situation)
        self.strategy = strategy_of(config)
        self.proposer = self.strategy.proposer(config, rules, self.situation.candidates, self.ensemble)
        self.step: Step

    def begin(self, start: Start, designs: Sequence[Design]) -> Step:
        if given := start.state or (start.genome and founders.around(self.rules, start.genome)):
            state, genomes = given, codeepneat.ask(self.rules, given)[: 1 if start.genome else None]
            self.step = Step(Search(evolution=state))
        else:
            state, genomes = self._founders(start, designs)
            size = max(len(genomes), self.proposer.generation_size)
            self.step = Step(Search(evolution=state, generations=[[]], vacancies=size, designs=len(genomes)))
        self._screen(genomes[: self.situation.budget.candidates])
        return self._scheduled(more=self.search.vacancies > 0)

    def _founders(self, start: Start, designs: Sequence[Design]) -> tuple[State, list[Genome]]:
        inherited = start.markings and heirs.settled(self.rules, start.ancestors, start.markings)
        return inherited if inherited and inherited[1] else self.proposer.init(designs)

    def proceed(self, search: Search) -> Step:
        told = {trial.order.number for each in self.situation.candidates.values() for trial in each.trials}
        unseen = [order for order in search.orders if order.number not in told]
        self.step = Step(search.replace(orders=[] if self.situation.idle else unseen))
        if self.situation.idle and search.resumed and not (search.closing or self._scheduler().out_of_time):
            self._queue(self._affordable(unseen))
        self._close_generations()
        candidates = self.situation.candidates.values()
        self.step.dropped = selection.surplus(self.config, candidates, self.ensemble, searching=True)
        timed = bool(self.situation.budget.seconds)
        return self._scheduled(more=not (self.search.orders and waits_for_all(self.config, timed)))

    @property
    def search(self) -> Search:
        return self.step.search

    def _change(self, **changes: object) -> None:
        self.step.search = self.search.replace(**changes)

    def _scheduled(self, *, more: bool) -> Step:
        orders = self._next() if more else []
        self._order([order for order in orders if order.candidate != NEW])
        self._breed(sum(order.candidate == NEW for order in orders))
        closing = self.search.closing or any(order.rung == "final" for order in orders)
        self._change(closing=closing, decisions=self.search.decisions + 1)
        if closing or not self.search.orders:
            self._change(vacancies=0)
            self._close_generations()
            self.step.stop_reason = self._stop_reason() or "seconds"
        self.step.deadline = self._scheduler().deadline
        return self.step

    def _next(self) -> list[Order]:
        scheduler = self._scheduler()
        if self.search.closing or _on_target(self.config, self.situation):
            return []
        if self.situation.sole and not self.situation.spent.candidates and not self.search.orders:
            return finals.longer(scheduler) if scheduler.leaders else self._try_again()
        return scheduler.next()

    def _try_again(self) -> list[Order]:
        self._screen(codeepneat.ask(self.rules, self.search.evolution)[:1])
        return []

    def _scheduler(self) -> Scheduler:
        return self.strategy.scheduler(
            self.config, self.situation, self.search, self.ensemble, self._newcomers()
        )

    def _stop_reason(self) -> str | None:
        """Why no further generation may begin, the clock apart."""
        budget, spent = self.situation.budget, self.situation.spent
        begun = spent.generations + len(self.search.generations)
        if _on_target(self.config, self.situation):
            return "target_fitness"
        if self.situation.sole or (
            budget.generations and begun >= budget.generations and not self.search.vacancies
        ):
            return "generations"
        if self._candidates_left == 0:
            return "candidates"
        scored = any(each.ladder for each in self.situation.candidates.values())
        return "all_failed" if not scored and spent.generations >= HOPELESS_GENERATIONS else None

    @property
    def _candidates_left(self) -> int | None:
        limit, ordered = (
            self.situation.budget.candidates,
            sum(o.rung == "screening" for o in self.search.orders),
        )
        return limit and max(0, limit - self.situation.spent.candidates - ordered)

    def _newcomers(self) -> int:
        """The rest of the newest generation, or else one more."""
        room = 0 if self._stop_reason() else self.search.vacancies or self.proposer.generation_size
        return min(room, self._candidates_left or room)

    def _affordable(self, unfinished: list[Order]) -> list[Order]:
        """A new budget may afford only some of the candidates that a cancellation left untrained."""
        beyond = [order for order in unfinished if order.rung == "screening"][self._candidates_left or 0 :]
        return [order for order in unfinished if self._candidates_left is None or order not in beyond]

    def _breed(self, count: int) -> None:
        if not count:
            return
        if not self.search.vacancies:
            self._change(generations=[*self.search.generations, []], vacancies=self.proposer.generation_size)
        state, genomes = self.proposer.ask(self.search.evolution, self.search.last_candidate + 1, count)
        self._change(evolution=state)
        self._screen(genomes)

    def _screen(self, genomes: list[Genome]) -> None:
        """They join the newest generation, or else are one of their own."""
        born = dict(enumerate(genomes, self.search.last_candidate + 1))
        *older, newest = self.search.generations if self.search.vacancies else [*self.search.generations, []]
        vacancies = 0 if self.proposer.breeds_whole_generations else max(0, self.search.vacancies - len(born))
        self._change(
            generations=[*older, [*newest, *born]],
            vacancies=vacancies,
            last_candidate=self.search.last_candidate + len(born),
        )
        self.step.born |= born
        self.situation.candidates.update(
            {n: Candidate(n, genome, digest(genome)) for n, genome in born.items()}
        )
        self._order(list(map(self._scheduler().screening, born)))

    def _order(self, orders: list[Order]) -> None:
        first = self.search.last_order + 1
        self._change(last_order=self.search.last_order + len(orders))
        self._queue([order.replace(number=number) for number, order in enumerate(orders, first)])

    def _queue(self, orders: list[Order]) -> None:
        self.step.orders += orders
        self._change(orders=[*self.search.orders, *orders])

    def _close_generations(self) -> None:
        """A generation ends once it is full and its last candidate has been screened."""
        waiting = {order.candidate for order in self.search.orders if order.rung == "screening"}
        while self.search.generations[: -1 if self.search.vacancies else None]:
            oldest, *later = self.search.generations
            if waiting.intersection(oldest):
                return
            state, shown = self.proposer.tell(
                self.search.evolution, [self.situation.candidates[n] for n in oldest]
            )
            self._change(evolution=state, generations=later)
            self.step.closed.append(shown)
            spent = replace(self.situation.spent, generations=self.situation.spent.generations + 1)
            self.situation = replace(self.situation, spent=spent)
