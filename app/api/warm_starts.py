"""A request's `warm_start`: the settings and genomes that an earlier job hands on."""

from sqlalchemy.orm import Session

from app.datasets.profile import Profile
from app.errors import Conflict, Invalid, NotFound
from app.evolution.genes import Params
from app.search import warm_start
from app.search.config import Budget, JobConfig, Settings, Start
from app.search.records import Search
from app.search.resolve import resolve
from app.store import ids, jobs, situations, slots, tables

CHOOSING_MODULES = {"strategy", "evaluator", "input_shape", "output_shape"}


def earlier_job(session: Session, owner: str, job_id: str) -> tables.Job:
    try:
        earlier = jobs.get(session, owner, job_id)
    except NotFound as error:
        raise Invalid(error.cause, "warm_start") from error
    if earlier.best is None:
        raise Conflict(f"It has no scored candidate; its status is {earlier.status}.", "warm_start")
    return earlier


def settings_after(session: Session, earlier: tables.Job, given: Settings) -> Params:
    """With the earlier job's for those that `given` leaves out."""
    config, budget = JobConfig.model_validate(earlier.config), Budget.model_validate(earlier.budget)
    plain = Settings(**config.model_dump(include=CHOOSING_MODULES))
    usual = resolve(plain, budget, Profile.model_validate(earlier.profile), slots.catalog(session), 1)
    return warm_start.settings(config, given, usual.modules)


def start_from(session: Session, earlier: tables.Job, config: JobConfig) -> tuple[Start, list[str]]:
    """Also what to tell the user. The genomes are copied, so that the earlier job may be deleted."""
    search, result = Search.model_validate(earlier.search), earlier.result or {}
    delivered = [ids.parse(part["candidate"], "candidate")[1] for part in result.get("composition") or ()]
    candidates = situations.candidates(session, earlier.id, search).values()
    ranked = warm_start.ancestors(JobConfig.model_validate(earlier.config), candidates, delivered)
    usable = [each.genome for each in ranked if each.genome.uses_only(config.modules)]
    genomes = usable[: config.population.genomes]
    note = (
        f"The first generation holds the best {len(genomes)} genomes of job {earlier.id}."
        if genomes
        else f"No genome of job {earlier.id} uses only {', '.join(config.modules)}, so none is taken over."
    )
    return Start(ancestors=genomes, markings=search.evolution.markings), [note]
