"""The ensemble: a weighted greedy selection over the trials' stored residuals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np

from app.datasets.profile import Array
from app.modules.probes import PROBES
from app.search import ranking
from app.search.config import JobConfig
from app.search.trial import Candidate, Trial, pretrained_features, probe

VOTES = 16
SHRINKAGE = 20
MOST_ENTRIES = 8
MOST_TREES = 20_000
MOST_PRETRAINED = 2
"""Each run of a pretrained network is most of a prediction's time, and has a copy of its weights."""
KEPT_OF_A_FAMILY = 16
KEPT_LEADERS = 5
TOLERATED_EXCESS = 0.1


@dataclass(frozen=True)
class Entry:
    """A trial of the search, or final trainings of one candidate that left out different rows."""

    candidate: Candidate
    trials: list[Trial]
    members: int
    """How many models it has, one from each fold or final training."""
    residuals: Array | None

    def size(self, name: str) -> int:
        family = self.candidate.family
        copies = 1 if family in PROBES and PROBES[family].is_linear else self.members
        return int(max(getattr(trial, name) or 0 for trial in self.trials) * copies)


Votes = list[tuple[Entry, int]]


def ensemble(config: JobConfig, candidates: Iterable[Candidate]) -> Votes:
    """The entries of the best model that the kept weights allow, those with the most votes first."""
    leaders = ranking.leaders(config, candidates)
    entries = [each for leader in leaders for each in _entries(config, leader)]
    # A leader from schema 0001 has no residuals, so nothing shows that any ensemble is better.
    if not entries or entries[0].residuals is None:
        return single(config, leaders) if entries else []
    entries, room = [each for each in entries if each.residuals is not None], _room(config)
    residuals = np.array([each.residuals for each in entries], "float64")
    sizes = np.array(list(map(_sizes, entries)))
    runs = [{pretrained_features(each.candidate.genome)} - {None} for each in entries]

    def may_join(chosen: Array) -> Array:
        held = set().union(*compress(runs, chosen))
        fits: Array = (sizes[chosen].sum(0) + sizes <= room).all(1)
        return fits & [len(held | own) <= MOST_PRETRAINED for own in runs]

    # Many networks are tried, so on few rows some beat a probe by luck. Their families share the weight too.
    probed = any(probe(each.candidate.genome) for each in entries)
    votes = greedy(
        residuals, may_join, np.array([each.candidate.family for each in entries]) if probed else None
    )
    return sorted(((e, int(own)) for e, own in zip(entries, votes, strict=True) if own), key=lambda p: -p[1])


def greedy(
    residuals: Array, may_join: Callable[[Array], Array] = np.ones_like, families: Array | None = None
) -> Array:
    """Each vote goes where it lowers the loss of the mean most (Caruana et al., 2004).

    On few rows a lead is mostly luck, so a penalty draws the votes towards equal shares: of the
    entries, and of their `families`.
    """
    products = residuals @ residuals.T / residuals.shape[1]
    disagreement = np.median(products.diagonal()[:, None] + products.diagonal() - 2 * products) / 2
    # Else hopeless entries, which disagree most, would make room for themselves.
    penalty = min(disagreement, products.diagonal().min() / 4) * SHRINKAGE / np.sqrt(residuals.shape[1])
    products += np.eye(len(products)) * penalty
    if families is not None and len(set(families)) > 1:
        products += (families[:, None] == families) * penalty
    votes = np.zeros(len(products), int)
    best = np.inf, votes
    for count in range(1, VOTES + 1):
        losses = (votes @ products @ votes + 2 * products @ votes + products.diagonal()) / count**2
        added = np.where((votes > 0) | may_join(votes > 0), losses, np.inf).argmin()
        votes = votes + (np.arange(len(votes)) == added)
        best = min(best, (losses[added], votes), key=lambda pair: pair[0])
    return best[1]


def single(config: JobConfig, candidates: Iterable[Candidate]) -> Votes:
    """The best candidate alone, at its longest sound training."""
    leaders = ranking.leaders(config, candidates)
    return [(next(entries[-1] for each in leaders if (entries := _entries(config, each))), 1)]


def _entries(config: JobConfig, candidate: Candidate) -> list[Entry]:
    """Shortest first. Finals have learnt from more rows, so they displace the search's trials."""
    folds = config.training.folds
    searched = [Entry(candidate, [each], folds, each.residuals) for each in candidate.ladder if each.weights]
    standard = candidate.ladder[-1].residuals
    finals = [
        each
        for each in candidate.trials
        if each.order.rung == "final" and each.weights and _sound(each, standard)
    ]
    pooled = []
    for _, group in groupby(finals, lambda each: each.order.number - each.order.repeat):
        own = list(group)
        while own and (_sizes(Entry(candidate, own, len(own), None)) > _room(config)).any():
            own.pop()
        pooled += [Entry(candidate, own, len(own), _pooled(own, standard))] if own else []
    return pooled or searched


def _pooled(finals: Sequence[Trial], standard: Array | None) -> Array | None:
    """Where they all learnt a row, the search's trial stands in."""
    if not (known := [each.residuals for each in finals if each.residuals is not None]):
        return standard
    mean = np.ma.masked_invalid(known).mean(0).filled(np.nan)
    if standard is None:
        return None if np.isnan(mean).any() else np.asarray(mean)
    return np.where(np.isnan(mean), standard, mean)


def _sound(final: Trial, standard: Array | None) -> bool:
    """False if it is clearly worse than the search's trial, on the rows that neither learnt."""
    if final.residuals is None or standard is None or not (unlearnt := ~np.isnan(final.residuals)).any():
        return True
    own, other = (each[unlearnt].astype("float64") ** 2 for each in (final.residuals, standard))
    excess = own - other
    # One row with a huge error is no chance, though it is as large as the standard error.
    noise = min(2 * excess.std() / np.sqrt(len(excess)), max(other.mean(), 0.1))
    return bool(excess.mean() <= max(TOLERATED_EXCESS * other.mean(), noise, 1e-4))


def _sizes(entry: Entry) -> Array:
    return np.array([1, entry.size("parameters"), entry.size("trees")])


def _room(config: JobConfig) -> Array:
    return np.array([MOST_ENTRIES, config.limits.parameters, MOST_TREES])


def surplus(
    config: JobConfig, candidates: Iterable[Candidate], votes: Votes, *, searching: bool
) -> list[int]:
    """The trials whose weights no model is likely to need."""
    leaders = ranking.leaders(config, candidates)
    kept = [trial for entry, _ in votes for trial in entry.trials]
    kept += [leader.ladder[-1] for leader in leaders[:KEPT_LEADERS]]
    stored = [(leader.family, trial) for leader in leaders for trial in leader.trials if trial.weights]
    if searching:
        kept += [trial for _, trial in stored if trial.order.rung == "final" or _is_recent(trial, stored)]
        for family in {family for family, _ in stored} if config.strategy != "classic" else ():
            own = [trial for name, trial in stored if name == family]
            kept += sorted(own, key=lambda trial: trial.loss or 0)[:KEPT_OF_A_FAMILY]
    numbers = {trial.order.number for trial in kept}
    # A final training is judged against its candidate's last trial.
    finalists = {trial.order.candidate for trial in kept if trial.order.rung == "final"}
    numbers |= {leader.ladder[-1].order.number for leader in leaders if leader.number in finalists}
    return [trial.order.number for _, trial in stored if trial.order.number not in numbers]


def _is_recent(trial: Trial, stored: list[tuple[str, Trial]]) -> bool:
    """Whether it is a longer trial that a final may yet go on from."""
    longer = [other.order.number for _, other in stored if other.order.rung in ("promotion", "playoff")]
    return trial.order.number in sorted(longer)[-KEPT_OF_A_FAMILY:]
