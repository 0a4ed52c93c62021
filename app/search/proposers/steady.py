"""One genome at a time: drawn at random, or bred from what has done best so far."""

from collections.abc import Sequence
from functools import cached_property
from random import Random

from app.evolution import codeepneat, founders, steady
from app.evolution.founders import Design
from app.evolution.state import Genome, State
from app.search import ranking
from app.search.proposers.base import Proposer
from app.search.proposers.surrogate import Surrogate
from app.search.trial import Candidate, digest, family, pretrained_features

TRIES = 12
IMMIGRANTS = 0.1
FROM_THE_ENSEMBLE = 0.6
MATES = 6


class RandomSearch(Proposer):
    def init(self, designs: Sequence[Design]) -> tuple[State, list[Genome]]:
        return founders.planted(self.rules, designs)

    def ask(self, state: State, first: int, count: int) -> tuple[State, list[Genome]]:
        state, genomes = state.replace(markings=state.markings.model_copy(deep=True)), []
        known = {each.digest for each in self.candidates.values()}
        refused = [each for each in self.candidates.values() if each.trials and not each.ladder]
        unaffordable = {pretrained_features(each.genome) for each in refused} - {None}
        for number in range(first, first + count):
            drafts = self._drafts(state, self.rules.rng("ask", number))
            drafts.sort(key=lambda each: pretrained_features(each) in unaffordable)
            # In a small space a genome comes up again. It is then trained again, from other weights.
            draft = next((each for each in drafts if digest(each) not in known), drafts[0])
            state, genome = steady.admit(self.rules, state, draft)
            genomes.append(genome)
            known.add(digest(genome))
        return state, genomes

    def _drafts(self, state: State, rng: Random) -> list[Genome]:
        """The most promising first."""
        return [steady.immigrant(self.rules, state, rng) for _ in range(2)]

    def tell(self, state: State, generation: list[Candidate]) -> tuple[State, State]:
        leaders = ranking.leaders(self.config, self.candidates.values())
        scored = [(each.genome, ranking.score(self.config, each.ladder[-1])) for each in leaders]
        credited = codeepneat.credit_with_leaders(state, scored)
        unscored = [each for each in self.candidates.values() if not each.trials]
        spared = [*unscored, *leaders[:1], *(entry.candidate for entry, _ in self.ensemble)]
        spared += [own[0] for own in self._families.values()]
        return steady.thinned(self.rules, credited, [each.genome for each in spared]), credited

    @cached_property
    def _families(self) -> dict[str, list[Candidate]]:
        """Best first. All are compared at their screening, which is the only training that all have had."""
        screened = ranking.on_rung(self.config, self.candidates.values(), "screening")
        return ranking.by_family(ranking.distinct(screened))


class Evolution(RandomSearch):
    def _drafts(self, state: State, rng: Random) -> list[Genome]:
        families = {
            name: living
            for name, own in self._families.items()
            if (living := [each.genome for each in own if steady.can_breed(state, each.genome)])
        }
        if (not state.generation and len(self.candidates) < self.generation_size) or not families:
            return super()._drafts(state, rng)
        if rng.random() < IMMIGRANTS:
            return super()._drafts(state, rng)
        parent = self._parent(state, families, rng)
        mates = families.get(family(parent), [])[:MATES]
        drafts = [steady.child(self.rules, state, parent, mates, rng) for _ in range(TRIES)]
        return self._surrogates[family(parent)].best_first(drafts, rng)

    def _parent(self, state: State, families: dict[str, list[Genome]], rng: Random) -> Genome:
        """A member of the ensemble, by its votes; or one of a family's best, so that each family goes on."""
        voted = [entry.candidate.genome for entry, votes in self.ensemble for _ in range(votes)]
        voted = [genome for genome in voted if steady.can_breed(state, genome)]
        if voted and not self.config.minimize and rng.random() < FROM_THE_ENSEMBLE:
            return rng.choice(voted)
        ranked = rng.choice(list(families.values()))
        breeding = ranked[
            : max(1, round(len(ranked) * (1 - self.rules.speciation.blueprints.reproduction_threshold)))
        ]
        return rng.choices(breeding, [1 / place for place in range(1, len(breeding) + 1)])[0]

    @cached_property
    def _surrogates(self) -> dict[str, Surrogate]:
        return {name: Surrogate([each.genome for each in own]) for name, own in self._families.items()}
