"""The `deliver` task: join the trained networks and their preprocessing, score once on the test split."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from app.datasets.profile import Array
from app.evolution.state import Genome
from app.kinds.pipeline import Pipeline
from app.search.records import Order
from app.store import files, ids, jobs, trials
from app.store.database import reading, writing
from app.store.tables import Candidate, Job, Json, Model, Task, Trial, new_id
from app.store.tasks import LeaseLost
from app.targets import metrics
from workers import new_groups
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import export, pipelines, scoring
from workers.networks.ensemble import Ensemble, Trained, deliverable
from workers.networks.trial import held_out_rows

TOLERATED_EXCESS = 0.1


@dataclass(frozen=True)
class Trainings:
    winner: Trial
    """The search's best."""
    winner_delivered: bool
    search_epochs: float
    """Of its design's screening or promotion."""
    finals: list[Trial]
    genomes: dict[int, Genome]


def run(lease: Lease) -> None:
    job = setup(str(lease.task.job_id))
    with reading() as session:
        trainings = _trainings(session, jobs.of_task(session, lease.task), lease.task.request["finals"])
    model = (
        _store_model(job, trainings, lease) if trainings.finals or not trainings.winner_delivered else None
    )
    try:
        _finish(lease.task, model)
    except LeaseLost:
        if model:
            files.remove(files.model_key(job.id, model.id, ""))
        raise


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"The model could not be delivered. {message}")


def _trainings(session: Session, job: Job, finals: list[int]) -> Trainings:
    details = undefer(Trial.order), undefer(Trial.errors)
    winner = session.scalars(trials.with_weights(job.id).options(*details).limit(1)).one()
    own = Trial.job_id == job.id
    trained = select(Trial).where(own, Trial.number.in_(finals), Trial.weights.is_not(None))
    members = list(session.scalars(trained.options(*details).order_by(Trial.number)))
    short = Trial.candidate == winner.candidate, Trial.rung.in_(("screening", "promotion"))
    results = session.scalars(select(Model.result).where(Model.job_id == job.id))
    return Trainings(
        winner=winner,
        winner_delivered=any(result["validation"] == winner.fitness for result in results),
        search_epochs=session.execute(select(func.max(Trial.epochs)).where(own, *short)).scalar_one(),
        finals=members,
        genomes={
            each.candidate: Genome.model_validate(session.get_one(Candidate, (job.id, each.candidate)).genome)
            for each in (winner, *members)
        },
    )


def _held_out(pipeline: Pipeline, trial: Trial) -> Array:
    return held_out_rows(pipeline, Order.model_validate(trial.order))


def _went_wrong(pipeline: Pipeline, final: Trial, winner: Trial) -> bool:
    """Whether it is clearly worse than the search's best, on the rows that neither learnt."""
    unlearnt = np.isin(pipeline.splits.validation, _held_out(pipeline, final))
    own, other = (
        np.frombuffer(each.errors or b"", "<f4").astype("float64")[unlearnt if unlearnt.any() else ...] ** 2
        for each in (final, winner)
    )
    excess = own - other
    # One row with a huge error is no chance, though it is as large as the standard error.
    noise = min(2 * excess.std() / np.sqrt(len(excess)), max(other.mean(), 0.1))
    return bool(excess.mean() > max(TOLERATED_EXCESS * other.mean(), noise, 0.001))


def _store_model(job: Setup, trainings: Trainings, lease: Lease) -> Model | None:
    pipeline, winner = pipelines.load(job.dataset, job.profile, job.config), trainings.winner
    finals = [final for final in trainings.finals if not _went_wrong(pipeline, final, winner)]
    if not finals and trainings.winner_delivered:
        return None
    members = [
        Trained(
            trainings.genomes[each.candidate],
            files.weights(str(each.weights)),
            _held_out(pipeline, each),
        )
        for each in finals or [winner]
    ]
    ensemble = deliverable(pipeline, job.config, job.types, members)
    result = _result(job, pipeline, ensemble, winner) | {"members": len(members), "refitted": bool(finals)}
    if "entity" in pipeline.arrays:
        genome = trainings.genomes[winner.candidate]
        result["test_new_groups"] = new_groups.score(
            job, pipeline, genome, trainings.search_epochs, lease.check
        )
    description = export.describe(pipeline, ensemble.model, ensemble.decision)
    model = Model(
        id=new_id(), job_id=job.id, candidate=winner.candidate, description=description, result=result
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        export.save_keras(ensemble.model, description, pipeline.splits.test, path)
        with path.open("rb") as saved:
            files.put(files.model_key(job.id, model.id), saved)
    return model


def _result(job: Setup, pipeline: Pipeline, ensemble: Ensemble, winner: Trial) -> Json:
    predictions, validation = pipeline.predict(ensemble.model, pipeline.splits.test), ensemble.validation
    return {
        "validation": winner.fitness,
        "model_validation": validation and validation.on(),
        "validation_interval": validation
        and scoring.interval(pipeline, validation, ensemble.validation_rows),
        **scoring.test_report(pipeline, predictions, job.config.metric, ensemble.decision),
        "split": _split(pipeline),
        "candidate": ids.public(job.id, "candidate", winner.candidate),
        "parameters": ensemble.parameters,
    }


def _split(pipeline: Pipeline) -> Json | None:
    if (split := pipeline.profile.split) is None:
        return None
    tested = pipeline.y[pipeline.splits.test]
    doubt = " All the test rows have the same target, so their score says little."
    return split.model_dump() | {"reason": split.reason + doubt * bool((tested == tested[0]).all())}


def replaces(new: Json, current: Json, refitted_by_default: bool) -> bool:
    """Whether a new model is the better one, by the two results' validation scores.

    The search's best network was picked for its score, which flatters it. Final networks are scored a few at
    a time, which understates their mean. So between the two kinds, only a clear lead decides for the first.
    """
    if new["model_validation"] is None or new["validation_interval"] is None:
        return bool(new["refitted"] or not current.get("refitted", refitted_by_default))
    sign = metrics.direction(new["metric"])
    least, most = sorted(sign * bound for bound in new["validation_interval"])
    measured = current.get("model_validation") is not None
    standing = sign * current["model_validation" if measured else "validation"]
    refitted = current.get("refitted", refitted_by_default)
    if new["refitted"] and not (refitted and measured):
        return bool(most >= standing)
    return bool((least if refitted and not new["refitted"] else sign * new["model_validation"]) >= standing)


def _finish(task: Task, model: Model | None) -> None:
    with writing() as session:
        job = jobs.finish_task(session, task)
        if model:
            session.add(model)
            if not job.result or replaces(model.result, job.result, job.config["strategy"] != "classic"):
                job.model_id, job.result = model.id, model.result
        job.stage = None
        if job.status in jobs.OPEN:
            jobs.end(session, job, "succeeded")
        # A job of one network goes on from its final weights when it is resumed.
        surplus = trials.drop_weights(session, job.id, finals=not job.start.get("genome"))
    for key in surplus:
        files.remove(key)
