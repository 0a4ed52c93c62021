"""The only comparison of trials: those that were promoted first, then the score."""

from collections.abc import Iterable
from typing import Any

from app.search import pareto
from app.search.config import JobConfig
from app.search.trial import Candidate, Rung, Trial
from app.targets import metrics

Rank = tuple[float, ...]


def rank(config: JobConfig, trial: Trial) -> Rank:
    """Sorts the best first. A screening may flatter a candidate, so any longer trial overrules it.

    A playoff is no title: it goes to whichever led early on, and a later promotion may do better.
    """
    return trial.order.rung == "screening", -merit(config, trial), trial.loss or 0.0, trial.order.candidate


def merit(config: JobConfig, trial: Trial) -> float:
    """Higher is better. A metric that counts right answers is far noisier than a proper loss."""
    # A job from schema 0001 has stored losses of another kind, which do not compare with new ones.
    comparable = not config.training.is_of_schema_0001
    if config.metric in metrics.OF_DECISIONS and config.strategy != "classic" and comparable:
        assert trial.loss is not None
        return -trial.loss
    return score(config, trial)


def score(config: JobConfig, trial: Trial) -> float:
    assert trial.fitness is not None
    return trial.fitness * metrics.direction(config.metric)


def leaders(config: JobConfig, candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those that succeeded, best first, by each one's highest rung."""
    return sorted(
        (each for each in candidates if each.ladder), key=lambda each: rank(config, each.ladder[-1])
    )


def on_rung(config: JobConfig, candidates: Iterable[Candidate], rung: Rung) -> list[Candidate]:
    """Those that succeeded on this rung, best first there; by Pareto front if size is a second objective."""
    trials = {each.number: (each, trial) for each in candidates if (trial := each.at(rung))}
    if size := config.minimize:
        points = {
            number: (merit(config, trial), getattr(trial, size)) for number, (_, trial) in trials.items()
        }
        return [trials[number][0] for number in pareto.ranking(points)]
    return [each for each, _ in sorted(trials.values(), key=lambda pair: rank(config, pair[1]))]


def distinct(ranked: Iterable[Candidate]) -> list[Candidate]:
    """Without the later of any two that have the same genome."""
    first: dict[str, Candidate] = {}
    for candidate in ranked:
        first.setdefault(candidate.digest, candidate)
    return list(first.values())


def by_family(ranked: Iterable[Candidate]) -> dict[str, list[Candidate]]:
    """Each keeps its order."""
    families: dict[str, list[Candidate]] = {}
    for candidate in ranked:
        families.setdefault(candidate.family, []).append(candidate)
    return families


def replaces(new: dict[str, Any], current: dict[str, Any], refitted_by_default: bool) -> bool:
    """Whether a new model is the better one, by the two results' validation scores.

    The search's best was picked for its score, which flatters it. Final trainings are scored one at a time,
    which understates their mean. So between the two kinds, only a clear lead decides for the first.
    """
    refitted = current.get("refitted", refitted_by_default)
    if new["validation_interval"] is None:
        return bool(new["refitted"] or not refitted)
    sign = metrics.direction(new["metric"])
    least, most = sorted(sign * bound for bound in new["validation_interval"])
    standing = sign * current["validation"]
    # In schema 0001, `validation` is the score of the search's best.
    if new["refitted"] and not current.get("refitted"):
        return bool(most >= standing)
    return bool((least if refitted and not new["refitted"] else sign * new["validation"]) >= standing)
