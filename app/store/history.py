"""Writing the planner's steps: candidates, members and generations."""

from typing import Any

from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session

from app.evolution.selection import mean_fitness
from app.evolution.state import Population, State
from app.search.records import Reading, Search, Step
from app.search.trial import digest
from app.store import jobs
from app.store.database import now
from app.store.tables import Candidate, Decision, Generation, Job, Json, Member, Trial
from app.targets import metrics


def write(session: Session, job: Job, step: Step, reading: Reading) -> None:
    for state in step.closed:
        _close_generation(session, job, state)
    if step.born:
        _add_candidates(session, job, step)
    if again := [o.candidate for o in step.orders if o.rung == "screening" and o.candidate not in step.born]:
        resumed = update(Candidate).where(Candidate.job_id == job.id, Candidate.number.in_(again))
        session.execute(resumed.values(status="queued"))
    if job.budget["seconds"]:
        session.add(Decision(job_id=job.id, number=step.search.decisions - 1, reading=reading.model_dump()))
    job.search = step.search.model_dump(mode="json")
    job.stop_reason = step.stop_reason or job.stop_reason


def _populations(state: State) -> dict[str, Population[Any]]:
    return {"module": state.modules, "blueprint": state.blueprints}


def _add_candidates(session: Session, job: Job, step: Step) -> None:
    unended = enumerate(step.search.generations, job.generation)
    generations = {number: generation for generation, numbers in unended for number in numbers}
    candidates = [
        {
            "job_id": job.id,
            "number": number,
            "generation": generations[number],
            "blueprint": genome.blueprint.id,
            "genome": genome.model_dump(mode="json"),
            "digest": digest(genome),
        }
        for number, genome in step.born.items()
    ]
    session.execute(insert(Candidate), candidates)
    births = {
        key: number
        for number, genome in reversed(step.born.items())
        for key in (
            ("blueprint", genome.blueprint.id),
            *(("module", each.id) for each in genome.modules.values()),
        )
    }
    for kind, population in _populations(step.search.evolution).items():
        newest = select(func.max(Member.number)).where(Member.job_id == job.id, Member.kind == kind)
        stored = session.scalar(newest) or 0
        session.add_all(
            Member(
                job_id=job.id,
                kind=kind,
                number=member.id,
                generation=generations[births.get((kind, member.id), max(step.born))],
                species=species,
                genotype=member.model_dump(mode="json", exclude={"id", "fitness"}),
            )
            for species in population.species
            for member in population.of_species(species)
            if member.id > stored
        )


def _close_generation(session: Session, job: Job, state: State) -> None:
    jobs.drop_untrained(session, job, Candidate.generation == job.generation)
    sign = metrics.direction(job.config["metric"])
    for kind, population in _populations(state).items():
        credited = [
            {"job_id": job.id, "kind": kind, "number": member.id, "fitness": member.fitness * sign}
            for member in population.members.values()
            if member.fitness is not None
        ]
        if credited:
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
