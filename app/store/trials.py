"""Recording trainings, and keeping the best few's weights."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session, undefer

from app.search import pareto
from app.search.records import Order
from app.store import jobs
from app.store.database import changed, now
from app.store.tables import Candidate, Job, Json, Trial
from app.targets import metrics

KEPT_WEIGHTS = 5
SIZES = ("parameters", "flops")


@dataclass
class Outcome:
    """A training has a fitness, or else a failure with its error."""

    fitness: float | None = None
    loss: float | None = None
    failure: str | None = None
    error: str | None = None
    parameters: int | None = None
    flops: int | None = None
    network: Json | None = None
    epochs: float = 0.0
    seconds: float = 0.0
    setup_seconds: float = 0.0
    curve: list[Any] = field(default_factory=list)
    pace: list[Any] = field(default_factory=list)
    weights: str | None = None
    errors: bytes | None = None


_TRAINING = (
    "fitness",
    "loss",
    "failure",
    "error",
    "epochs",
    "seconds",
    "setup_seconds",
    "curve",
    "pace",
    "weights",
    "errors",
)


def mark_running(session: Session, job_id: str, number: int) -> None:
    waiting = (Candidate.job_id == job_id, Candidate.number == number, Candidate.status == "queued")
    changed(session, update(Candidate).where(*waiting).values(status="running"))


def record(session: Session, job: Job, order: Order, outcome: Outcome) -> None:
    """The job's row must be locked."""
    candidate = session.get_one(Candidate, (job.id, order.candidate))
    job.served_at = now(session)
    trial = Trial(
        job_id=job.id,
        number=order.number,
        candidate=order.candidate,
        digest=candidate.digest,
        rung=order.rung,
        order=order.model_dump(),
        score=None if outcome.fitness is None else outcome.fitness * metrics.direction(job.config["metric"]),
        elapsed=jobs.elapsed(job, job.served_at),
        **{name: getattr(outcome, name) for name in _TRAINING},
    )
    session.add(trial)
    candidate.seconds = (candidate.seconds or 0) + outcome.seconds
    if order.rung == "screening":
        candidate.status = "failed" if outcome.failure else "succeeded"
        candidate.failure, candidate.error, candidate.elapsed = (
            outcome.failure,
            outcome.error,
            trial.elapsed,
        )
        candidate.parameters, candidate.flops, candidate.network = (
            outcome.parameters,
            outcome.flops,
            outcome.network,
        )
        job.evaluated += 1
        job.failed += bool(outcome.failure)
    # A final training has seen the validation rows, so its score says nothing about the candidate.
    if order.rung != "final" and trial.score is not None:
        _credit(job, candidate, trial)


def _rank(score: float | None, loss: float | None, number: int) -> tuple[float, float, int]:
    return float("inf") if score is None else -score, loss or 0.0, number


def _credit(job: Job, candidate: Candidate, trial: Trial) -> None:
    rank = _rank(trial.score, trial.loss, candidate.number)
    if rank < _rank(candidate.score, candidate.loss, candidate.number):
        candidate.fitness, candidate.score, candidate.loss = (
            trial.fitness,
            trial.score,
            trial.loss,
        )
        candidate.elapsed = trial.elapsed
        job.fronts = {size: _front_with(job.fronts.get(size, []), candidate, size) for size in SIZES}
    if job.best is None or rank < _rank(job.best["score"], job.best["loss"], job.best["number"]):
        job.best = {
            name: getattr(candidate, name) for name in ("number", "fitness", "score", "loss", "parameters")
        }


def _front_with(front: list[Any], candidate: Candidate, size: str) -> list[Any]:
    """Scores only rise, so a candidate that has left the front can return only by a new score of its own."""
    points = {number: (score, cost) for number, score, cost in front}
    points[candidate.number] = candidate.score, getattr(candidate, size)
    return [[number, *points[number]] for number in pareto.front(points)]


def earlier(session: Session, job_id: str, digest: str, order: Order) -> Outcome | None:
    """The outcome of the same training of an identical genome."""
    query = (
        select(Trial, Candidate)
        .join(Candidate, (Candidate.job_id == Trial.job_id) & (Candidate.number == Trial.candidate))
        .where(Trial.job_id == job_id, Trial.digest == digest, Trial.rung == order.rung)
        .where(Trial.failure.is_(None))
        .options(undefer("*"))
    )
    if (row := session.execute(query.limit(1)).first()) is None:
        return None
    trial, twin = row
    copied = {name: getattr(trial, name) for name in _TRAINING}
    return Outcome(**copied, parameters=twin.parameters, flops=twin.flops, network=twin.network)


def with_weights(job_id: str) -> Select[Trial]:
    """The search's evaluations that still have their weights, best first."""
    return (
        select(Trial)
        .where(Trial.job_id == job_id, Trial.weights > "", Trial.rung != "final")
        .order_by(Trial.score.desc(), Trial.loss, Trial.candidate, Trial.number)
    )


def score_to_keep(session: Session, job_id: str) -> float:
    """Weights with a lower score would only be dropped again."""
    last = session.scalar(with_weights(job_id).offset(KEPT_WEIGHTS - 1).limit(1))
    return float("-inf") if last is None or last.score is None else last.score


def drop_weights(session: Session, job_id: str, *, finals: bool = False) -> set[str]:
    """Forget all but the best few's weights. Returns the files to remove after the commit."""
    ranked = session.scalars(with_weights(job_id)).all()
    kept = {trial.weights for trial in ranked[:KEPT_WEIGHTS]}
    surplus = [trial for trial in ranked if trial.weights not in kept]
    if finals:
        delivered = (Trial.job_id == job_id, Trial.weights > "", Trial.rung == "final")
        surplus += session.scalars(select(Trial).where(*delivered))
    keys = {trial.weights for trial in surplus if trial.weights}
    for trial in surplus:
        trial.weights = trial.errors = None
    return keys
