"""Between the planner and SQL: reading a job's situation, and writing a step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session, undefer

from app.datasets.profile import Array
from app.errors import Conflict
from app.evolution.selection import mean_fitness
from app.evolution.state import Genome, Population, State
from app.search import records
from app.search.config import Budget
from app.search.records import Search, Situation, Sole, Step, digest
from app.store import jobs, slots, trials
from app.store.database import now
from app.store.tables import Candidate, Generation, Job, Json, Member, Trial
from app.targets import metrics

LEADERS = 12


def situation(session: Session, job: Job, search: Search | None) -> Situation:
    candidates = select(Candidate).where(Candidate.job_id == job.id).options(undefer(Candidate.genome))
    scored = candidates.where(Candidate.score.is_not(None))
    best = session.scalars(
        scored.order_by(Candidate.score.desc(), Candidate.loss, Candidate.number).limit(LEADERS)
    )
    leaders: dict[str, records.Candidate] = {}
    for candidate in _with_trials(session, job.id, best.all()):
        leaders.setdefault(candidate.digest, candidate)
    current = candidates.where(Candidate.generation == job.generation).order_by(Candidate.number)
    favoured = scored.where(Candidate.number.in_(_favoured(job, search))).order_by(Candidate.number)
    orders = search.orders if search else []
    first = orders[0].number if orders else 2**62
    done = set(session.scalars(select(Trial.number).where(Trial.job_id == job.id, Trial.number >= first)))
    return Situation(
        budget=Budget.model_validate(job.budget),
        spent=jobs.spent(job, now(session)),
        slots=max(1, slots.counts(session)["train"] // max(1, jobs.count_open(session))),
        candidates=_with_trials(session, job.id, session.scalars(current).all()),
        leaders=list(leaders.values()),
        unfinished=[order for order in orders if order.number not in done],
        errors=_errors(session, job.id),
        favoured=_with_trials(session, job.id, session.scalars(favoured).all()),
        sole=_sole(session, job) if job.start.get("genome") else None,
    )


def _sole(session: Session, job: Job) -> Sole:
    if job.best is None:
        return Sole()
    trained = (Trial.job_id == job.id, Trial.candidate == job.best["number"])
    return Sole(
        session.scalar(select(func.max(Trial.epochs)).where(*trained)) or 0.0,
        session.scalar(select(func.max(Trial.number)).where(*trained, Trial.weights > "")),
    )


def _favoured(job: Job, search: Search | None) -> list[int]:
    designs = range(1, search.designs + 1) if search else ()
    return [*designs, *(number for number, _, _ in job.fronts.get(job.config["minimize"], []))]


def _errors(session: Session, job_id: str) -> dict[int, Array]:
    best = trials.with_weights(job_id).limit(trials.KEPT_WEIGHTS)
    rows = session.scalars(best.options(undefer(Trial.errors))).all()
    return {row.candidate: np.frombuffer(row.errors, "<f4") for row in reversed(rows) if row.errors}


def as_recorded(session: Session, present: Situation, source_id: str, last_order: int) -> Situation:
    """A replay's own results, with the times and the slots that the original job had at this point."""
    source = session.get(Job, source_id)
    readings = Search.model_validate(source.search).readings if source else None
    if not readings or (reading := readings.get(last_order)) is None:
        raise Conflict(
            "The original job was deleted or resumed, or ran on another release or kind of processor."
        )

    def timed(trial: records.Trial) -> records.Trial:
        original = session.get_one(Trial, (source_id, trial.order))
        return replace(trial, seconds=original.seconds, setup_seconds=original.setup_seconds)

    def all_timed(candidates: list[records.Candidate]) -> list[records.Candidate]:
        return [replace(candidate, trials=list(map(timed, candidate.trials))) for candidate in candidates]

    return replace(
        present,
        spent=replace(present.spent, seconds=reading.seconds),
        slots=reading.slots,
        leaders=all_timed(present.leaders),
        favoured=all_timed(present.favoured),
    )


def _with_trials(session: Session, job_id: str, candidates: Sequence[Candidate]) -> list[records.Candidate]:
    trials: dict[int, list[records.Trial]] = {candidate.number: [] for candidate in candidates}
    query = select(Trial).where(Trial.job_id == job_id, Trial.candidate.in_(trials))
    for row in session.scalars(query.where(Trial.rung != "final").order_by(Trial.candidate, Trial.number)):
        if row.score is not None and row.loss is not None:
            trial = records.Trial(
                row.number, row.rung, row.score, row.loss, row.epochs, row.seconds, row.setup_seconds
            )
            trials[row.candidate].append(trial)
    return [
        records.Candidate(
            number=candidate.number,
            genome=Genome.model_validate(candidate.genome),
            digest=candidate.digest,
            parameters=candidate.parameters or 0,
            flops=candidate.flops or 0,
            failed=candidate.status == "failed",
            trials=trials[candidate.number],
        )
        for candidate in candidates
    ]


def write(session: Session, job: Job, step: Step) -> None:
    if step.closed:
        _close_generation(session, job, step.closed)
    if step.candidates:
        _open_generation(session, job, step)
    elif numbers := [order.candidate for order in step.orders if order.rung == "screening"]:
        resumed = update(Candidate).where(Candidate.job_id == job.id, Candidate.number.in_(numbers))
        session.execute(resumed.values(status="queued"))
    job.search = step.search.model_dump(mode="json")
    job.stop_reason = step.stop_reason or job.stop_reason


def _populations(state: State) -> dict[str, Population[Any]]:
    return {"module": state.modules, "blueprint": state.blueprints}


def _open_generation(session: Session, job: Job, step: Step) -> None:
    candidates = [
        {
            "job_id": job.id,
            "number": number,
            "generation": job.generation,
            "blueprint": genome.blueprint.id,
            "genome": genome.model_dump(mode="json"),
            "digest": digest(genome),
        }
        for number, genome in step.candidates.items()
    ]
    session.execute(insert(Candidate), candidates)
    for kind, population in _populations(step.search.evolution).items():
        newest = select(func.max(Member.number)).where(Member.job_id == job.id, Member.kind == kind)
        stored = session.scalar(newest) or 0
        session.add_all(
            Member(
                job_id=job.id,
                kind=kind,
                number=member.id,
                generation=job.generation,
                species=species,
                genotype=member.model_dump(mode="json", exclude={"id", "fitness", "partners"}),
            )
            for species in population.species
            for member in population.of_species(species)
            if member.id > stored
        )


def _close_generation(session: Session, job: Job, state: State) -> None:
    jobs.drop_untrained(session, job)
    # With a second objective, members are credited with ranks, which have no direction.
    sign = 1 if job.config["minimize"] else metrics.direction(job.config["metric"])
    for kind, population in _populations(state).items():
        credited = [
            {"job_id": job.id, "kind": kind, "number": member.id, "fitness": member.fitness * sign}
            for member in population.members.values()
            if member.fitness is not None
        ]
        session.execute(update(Member), credited)
    failures = func.count(Candidate.failure)
    totals = select(
        func.count(Candidate.score), failures, func.max(Candidate.score), func.avg(Candidate.fitness)
    )
    scored, failed, best, mean = session.execute(
        totals.where(Candidate.job_id == job.id, Candidate.generation == job.generation)
    ).one()
    session.add(
        Generation(
            job_id=job.id,
            number=job.generation,
            evaluated=scored + failed,
            failed=failed,
            best_fitness=best and best * metrics.direction(job.config["metric"]),
            mean_fitness=mean,
            elapsed=jobs.elapsed(job, now(session)),
            species=_species(state, sign),
        )
    )
    job.generation += 1


def _species(state: State, sign: int) -> list[Json]:
    return [
        {
            "kind": kind,
            "number": number,
            "type": population.of_species(number)[0].niche or None,
            "members": species.members,
            "representative": species.representative,
            "mean_fitness": (mean := mean_fitness(population.of_species(number))) and mean * sign,
        }
        for kind, population in _populations(state).items()
        for number, species in population.species.items()
    ]


def failure_since_resuming(session: Session, job: Job, search: Search) -> str | None:
    """What to tell the user, if trainings have failed since the job was resumed and none has succeeded."""
    if (before := search.before_resuming) is None:
        return None
    tally = jobs.tally(session, job)
    if tally.succeeded > before.succeeded or tally.failed == before.failed:
        return None
    failures = select(Trial).where(Trial.job_id == job.id, Trial.failure.is_not(None))
    last = session.scalars(failures.order_by(Trial.number.desc()).limit(1)).one()
    return (
        "Every training since the job was resumed failed, so it keeps the model from before. "
        f"The last reason was {last.failure}: {last.error}"
    )


def commonest_failure(session: Session, job_id: str) -> str:
    failed = select(Candidate.failure, func.count(), func.min(Candidate.error))
    failed = failed.where(Candidate.job_id == job_id, Candidate.status == "failed").group_by(
        Candidate.failure
    )
    if (row := session.execute(failed.order_by(func.count().desc()).limit(1)).first()) is None:
        return "No candidate was trained within the budget."
    return f"All candidates failed. The commonest reason was {row[0]} ({row[1]}), such as: {row[2]}"
