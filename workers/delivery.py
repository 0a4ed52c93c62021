"""The `deliver` task: join the selected models and their preprocessing, and score once on the test split."""

import io
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from app.datasets.profile import Array
from app.kinds.pipeline import Pipeline
from app.search import ranking, selection
from app.search.planner import model_of
from app.search.records import Search
from app.search.schedulers import lengths
from app.search.selection import Entry, Votes
from app.search.trial import pretrained
from app.store import files, ids, jobs, situations, trials
from app.store.database import reading, writing
from app.store.tables import Json, Model, Task, new_id
from app.store.tasks import LeaseLost
from workers import new_groups
from workers.assignment import Bag
from workers.ensemble import Ensemble, Part
from workers.explaining import CURVES
from workers.explaining.at_delivery import Explainer
from workers.jobs import Setup, fail_job, setup
from workers.lease import Lease
from workers.networks import export, pipelines, scoring

CRASHES_WHILE_EXPLAINING = 2
"""After so many, a delivery leaves the costly explanations out: they may be what runs out of memory."""


def run(lease: Lease) -> None:
    job = setup(str(lease.task.job_id))
    with reading() as session:
        row = jobs.of_task(session, lease.task)
        search = Search.model_validate(row.search)
        known = situations.reading(session, row, situations.progress(session, job.id, search))
        situation = situations.situation(session, row, search, known, job.id)
        results = session.scalars(select(Model.result).where(Model.job_id == job.id)).all()
    votes = model_of(job.config, situation)
    recipes = [
        [(part["trials"], part["weight"]) for part in each.get("composition") or ()] for each in results
    ]
    delivered = _recipe(votes) in recipes
    crashing = lease.task.crashes >= CRASHES_WHILE_EXPLAINING
    explaining = 0 if crashing else lengths.explaining_seconds(situation.budget, job.profile)
    model = None if delivered else _store_model(job, votes, lease, explaining)
    try:
        _finish(
            lease.task,
            model,
            selection.surplus(job.config, situation.candidates.values(), votes, searching=False),
        )
    except LeaseLost:
        if model:
            files.remove(files.model_key(job.id, model.id, ""))
        raise


def fail(task: Task, failure: str, message: str) -> None:
    fail_job(task, f"The model could not be delivered. {message}")


def _recipe(votes: Votes) -> list[tuple[list[int], float]]:
    """Each entry's trials and weight."""
    total = sum(own for _, own in votes)
    return [([trial.order.number for trial in entry.trials], own / total) for entry, own in votes]


def _composition(job_id: str, votes: Votes) -> list[Json]:
    return [
        {
            "candidate": ids.public(job_id, "candidate", entry.candidate.number),
            "type": entry.candidate.family,
            "weight": weight,
            "members": entry.members,
            "parameters": entry.size("parameters"),
            "trees": entry.size("trees"),
            "flops": entry.size("flops"),
            "pretrained": pretrained(entry.candidate.genome),
            "trials": numbers,
        }
        for (entry, _), (numbers, weight) in zip(votes, _recipe(votes), strict=True)
    ]


def _bag(entry: Entry) -> Bag:
    return Bag.joined([Bag.load(str(trial.weights)) for trial in entry.trials])


def _store_model(job: Setup, votes: Votes, lease: Lease, explaining_seconds: float) -> Model:
    pipeline, leading = pipelines.load(job.dataset, job.profile, job.config), votes[0][0].candidate
    pipelines.slim(pipeline)
    # The stand-in has a pipeline of its own, which must be gone before the ensemble takes its memory.
    of_new_groups = {}
    if "entity" in pipeline.arrays:
        of_new_groups["test_new_groups"] = new_groups.score(job, pipeline, leading, lease.check)
        pipelines.slim(pipeline)
    parts = [Part(entry.candidate.genome, _bag(entry), own) for entry, own in votes]
    # Few groups make fewer folds than the search counted on.
    votes = [
        (replace(e, members=len(part.bag.members)), own) for (e, own), part in zip(votes, parts, strict=True)
    ]
    ensemble = Ensemble(pipeline, job.config, job.types, parts)
    description = export.describe(pipeline, ensemble.model, ensemble.validation[1].decision)
    with ensemble.quickened():
        tested = ensemble.predict(pipeline.splits.test)
        result = _scores(job, ensemble, tested) | of_new_groups | _makeup(job, votes)
        explainer = Explainer(ensemble, tested, result, description)
        result |= explainer.for_the_result(explaining_seconds)
    description |= ensemble.probes.described() | explainer.for_the_description()
    model = Model(
        id=new_id(), job_id=job.id, candidate=leading.number, description=description, result=result
    )
    _save(model, ensemble, explainer.curves())
    return model


def _save(model: Model, ensemble: Ensemble, curves: Json) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        export.save_keras(ensemble.model, model.description, ensemble.pipeline.test_rows_of_the_upload, path)
        with path.open("rb") as saved:
            files.put(files.model_key(model.job_id, model.id), saved)
    if any(curves.values()):
        files.put(files.model_key(model.job_id, model.id, CURVES), io.BytesIO(json.dumps(curves).encode()))


def _scores(job: Setup, ensemble: Ensemble, predictions: Array) -> Json:
    pipeline, (rows, validation) = ensemble.pipeline, ensemble.validation
    return {
        "validation": validation.on(),
        "validation_interval": scoring.interval(pipeline, validation, rows),
        **scoring.test_report(pipeline, predictions, job.config.metric, validation.decision),
        "split": _split(pipeline),
    }


def _makeup(job: Setup, votes: Votes) -> Json:
    composition = _composition(job.id, votes)
    finals = any(entry.trials[0].order.rung == "final" for entry, _ in votes)
    return {
        "candidate": composition[0]["candidate"],
        "composition": composition,
        **{size: sum(part[size] for part in composition) for size in ("members", "parameters")},
        "refitted": finals or bool(job.config.training.cross_validation),
    }


def _split(pipeline: Pipeline) -> Json | None:
    if (split := pipeline.profile.split) is None:
        return None
    tested = pipeline.y[pipeline.splits.test]
    doubt = " All the test rows have the same target, so their score says little."
    return split.model_dump() | {"reason": split.reason + doubt * bool((tested == tested[0]).all())}


def _finish(task: Task, model: Model | None, dropped: list[int]) -> None:
    with writing() as session:
        job = jobs.finish_task(session, task)
        if model:
            session.add(model)
            if not job.result or ranking.replaces(
                model.result, job.result, job.config["strategy"] != "classic"
            ):
                job.model_id, job.result = model.id, model.result
        job.stage = None
        if job.status in jobs.OPEN:
            jobs.end(session, job, "succeeded")
        surplus = trials.drop_weights(session, job.id, dropped)
    for key in surplus:
        files.remove(key)
