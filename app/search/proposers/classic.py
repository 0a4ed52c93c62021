"""CoDeepNEAT as published: a whole generation is bred, scored and credited at once."""

from collections.abc import Sequence

from app.evolution import codeepneat, founders
from app.evolution.founders import Design
from app.evolution.state import Genome, State
from app.search import ranking
from app.search.proposers.base import Proposer
from app.search.trial import Candidate


class Classic(Proposer):
    breeds_whole_generations = True

    def init(self, designs: Sequence[Design]) -> tuple[State, list[Genome]]:
        return (state := founders.init(self.rules)), codeepneat.ask(self.rules, state)

    def ask(self, state: State, first: int, count: int) -> tuple[State, list[Genome]]:
        return (state := codeepneat.breed(self.rules, state)), codeepneat.ask(self.rules, state)[:count]

    def tell(self, state: State, generation: list[Candidate]) -> tuple[State, State]:
        ranked = ranking.on_rung(self.config, generation, "screening")
        failures = [(each.genome, None) for each in generation if each.trials and not each.ladder]

        def credited(state: State, scores: list[float]) -> State:
            scored = [(each.genome, score) for each, score in zip(ranked, scores, strict=True)]
            return codeepneat.credit(self.rules, state, [*scored, *failures])

        scores = [ranking.score(self.config, each.ladder[0]) for each in ranked]
        if not self.config.minimize:
            return (state := credited(state, scores)), state
        places = [1 - place / len(ranked) for place in range(len(ranked))]
        return credited(state, places), credited(codeepneat.uncredited(state), scores)
