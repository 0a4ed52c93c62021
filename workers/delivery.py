"""The `deliver` task: join the trained networks and their preprocessing, score once on the test split."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.evolution.state import Genome
from app.store import evaluations, files, ids, jobs
from app.store.database import reading, writing
from app.store.tables import Candidate, Evaluation, Job, Model, Task, new_id
from app.store.tasks import LeaseLost
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import export, problems, scoring
from workers.networks.ensemble import Trained, deliverable

TOLERATED_SHORTFALL = 0.05


def run(lease: Lease) -> None:
    job_setup = setup(str(lease.task.job_id))
    with reading() as session:
        job = jobs.of_task(session, lease.task)
        winner, chosen = _choose(session, job, lease.task.request["finals"])
        genomes = [session.get_one(Candidate, (job.id, each.candidate)).genome for each in chosen]
    model = None
    if chosen:
        members = [
            Trained(Genome.model_validate(genome), list(files.arrays(str(evaluation.weights)).values()))
            for genome, evaluation in zip(genomes, chosen, strict=True)
        ]
        model = _store_model(job_setup, winner, members)
    try:
        _finish(lease.task, model)
    except LeaseLost:
        if model:
            files.remove(files.model_key(job.id, model.id, ""))
        raise


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"The model could not be delivered. {message}")


def _choose(session: Session, job: Job, finals: list[int]) -> tuple[Evaluation, Sequence[Evaluation]]:
    """The search's best evaluation, and those whose networks make the model: none, if the last one stands."""
    winner = session.scalars(evaluations.with_weights(job.id).limit(1)).one()
    # A final training saw the validation rows. If it still scores clearly worse on them, it went wrong.
    floor = (winner.score or 0) - TOLERATED_SHORTFALL * abs(winner.score or 0)
    sound = select(Evaluation).where(Evaluation.job_id == job.id, Evaluation.number.in_(finals))
    sound = sound.where(Evaluation.score >= floor, Evaluation.weights.is_not(None))
    if members := session.scalars(sound.order_by(Evaluation.number)).all():
        return winner, members
    current = session.get(Model, job.model_id) if job.model_id else None
    return winner, [] if current and current.result["validation"] == winner.fitness else [winner]


def _store_model(job: Setup, winner: Evaluation, members: list[Trained]) -> Model:
    problem = problems.load(job.dataset, job.profile, job.config.seed)
    network = deliverable(problem, job.config, job.types, members)
    predictions = problem.predict(network, problem.splits.test)
    result = {
        "metric": job.config.metric,
        "validation": winner.fitness,
        **scoring.test_report(problem, predictions, job.config.metric),
        "candidate": ids.public(job.id, "candidate", winner.candidate),
        "members": len(members),
        "parameters": network.count_params(),
    }
    description = export.describe(problem, network)
    model = Model(
        id=new_id(), job_id=job.id, candidate=winner.candidate, description=description, result=result
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        export.save_keras(network, description, problem.splits.test, path)
        with path.open("rb") as saved:
            files.put(files.model_key(job.id, model.id), saved)
    return model


def _finish(task: Task, model: Model | None) -> None:
    with writing() as session:
        job = jobs.finish_task(session, task)
        if model:
            session.add(model)
            job.model_id, job.result = model.id, model.result
        job.stage = None
        if job.status in jobs.OPEN:
            jobs.end(session, job, "succeeded")
        surplus = evaluations.drop_weights(session, job.id, finals=True)
    for key in surplus:
        files.remove(key)
