"""Storing trials, and reading them back."""

from dataclasses import fields

import numpy as np
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session, undefer

from app.search import pareto, ranking
from app.search.config import JobConfig
from app.search.planner import waits_for_all
from app.search.trial import Order, Trial
from app.store import jobs, tables, tasks
from app.store.database import changed, now
from app.store.tables import Candidate, Job

SIZES = ("parameters", "flops")
COLUMNS = [each.name for each in fields(Trial) if each.name not in ("order", "network", "residuals")]
BRIEF = [name for name in COLUMNS if name not in ("curve", "pace")]


def mark_running(session: Session, job_id: str, number: int) -> None:
    waiting = (Candidate.job_id == job_id, Candidate.number == number, Candidate.status == "queued")
    changed(session, update(Candidate).where(*waiting).values(status="running"))


def record(session: Session, job: Job, config: JobConfig, trial: Trial) -> None:
    """The job's row must be locked."""
    order, job.served_at = trial.order, now(session)
    candidate, elapsed = (
        session.get_one(Candidate, (job.id, order.candidate)),
        jobs.elapsed(job, job.served_at),
    )
    candidate.seconds = (candidate.seconds or 0) + trial.seconds
    if order.rung == "screening":
        candidate.status = "failed" if trial.failure else "succeeded"
        candidate.failure, candidate.error = trial.failure, trial.error
        job.evaluated += 1
        job.failed += bool(trial.failure)
    # A final training has seen the validation rows, so its score says nothing about the candidate.
    if order.rung == "screening" or not (order.rung == "final" or trial.failure):
        candidate.parameters, candidate.flops, candidate.network = (
            trial.parameters,
            trial.flops,
            trial.network,
        )
        candidate.elapsed = elapsed
        if not trial.failure:
            _credit(session, job, config, candidate, trial)
    session.add(
        tables.Trial(
            job_id=job.id,
            number=order.number,
            candidate=order.candidate,
            digest=candidate.digest,
            rung=order.rung,
            order=order.model_dump(),
            score=None if trial.fitness is None else ranking.score(config, trial),
            elapsed=elapsed,
            residuals=None if trial.residuals is None else trial.residuals.astype("<f2").tobytes(),
            **{name: getattr(trial, name) for name in COLUMNS},
        )
    )


def tell_the_planner(session: Session, job: Job, config: JobConfig) -> list[int]:
    """After a trial's task has ended. Returns the new `advance` task, of which a job has one at most."""
    awaited = () if waits_for_all(config, bool(job.budget["seconds"])) else ("advance",)
    return [] if tasks.remaining(session, job.id, *awaited) else jobs.advance(session, job)


def _credit(session: Session, job: Job, config: JobConfig, candidate: Candidate, trial: Trial) -> None:
    """A candidate's trials come rung after rung, so its latest is the one that counts."""
    candidate.fitness, candidate.score, candidate.loss = (
        trial.fitness,
        ranking.score(config, trial),
        trial.loss,
    )
    job.fronts = {size: _front(session, job, candidate, size) for size in SIZES}
    if leader := _new_leader(session, job, config, trial):
        best = session.get_one(Candidate, (job.id, leader))
        job.best = {name: getattr(best, name) for name in ("number", "fitness", "score", "parameters")}


def _new_leader(session: Session, job: Job, config: JobConfig, trial: Trial) -> int | None:
    """A longer trial of the leader may put any other promoted candidate ahead."""
    if job.best is None or job.best["number"] != trial.order.candidate:
        return trial.order.candidate if leads(session, job, config, trial) else None
    latest = _latest(session, job, tables.Trial.rung != "screening") | {trial.order.candidate: trial}
    return min(latest, key=lambda number: ranking.rank(config, latest[number]))


def leads(session: Session, job: Job, config: JobConfig, trial: Trial) -> bool:
    """Whether a trial that is not yet recorded outranks all that are."""
    if job.best is None:
        return True
    standing = _latest(session, job, tables.Trial.candidate == job.best["number"]).values()
    return all(ranking.rank(config, trial) < ranking.rank(config, each) for each in standing)


def _latest(session: Session, job: Job, chosen: ColumnElement[bool]) -> dict[int, Trial]:
    """Each candidate's last success in the search, among these trials."""
    table = tables.Trial
    scored = select(table).where(
        table.job_id == job.id, table.score.is_not(None), table.rung != "final", chosen
    )
    rows = session.scalars(scored.options(undefer(table.order)).order_by(table.number))
    return {row.candidate: brief(row) for row in rows}


def _front(session: Session, job: Job, candidate: Candidate, size: str) -> list[list[float]]:
    points = {number: (score, cost) for number, score, cost in job.fronts.get(size, [])}
    if candidate.number in points:  # Its score may have fallen, which lets others back in.
        scored = select(Candidate.number, Candidate.score, getattr(Candidate, size))
        rows = session.execute(scored.where(Candidate.job_id == job.id, Candidate.score.is_not(None)))
        points = {number: (score, cost) for number, score, cost in rows}
    points[candidate.number] = candidate.score, getattr(candidate, size)
    return [[number, *points[number]] for number in pareto.front(points)]


def brief(row: tables.Trial) -> Trial:
    """Without its course and its residuals."""
    return Trial(Order.model_validate(row.order), **{name: getattr(row, name) for name in BRIEF})


def residuals(session: Session, job_id: str) -> dict[int, np.ndarray]:
    """Of the trials that still have their weights."""
    table = tables.Trial
    rows = session.execute(
        select(table.number, table.residuals).where(table.job_id == job_id, table.weights > "")
    )
    return {number: np.frombuffer(stored, "<f2").astype("float32") for number, stored in rows if stored}


def drop_weights(session: Session, job_id: str, numbers: list[int]) -> set[str]:
    """Returns the files to remove after the commit. In schema 0001, twins shared one."""
    table = tables.Trial
    kept = session.scalars(select(table).where(table.job_id == job_id, table.weights > "")).all()
    before, dropped = {row.weights for row in kept}, set(numbers)
    for row in kept:
        row.weights = None if row.number in dropped else row.weights
    return {key for key in before - {row.weights for row in kept} if key}
