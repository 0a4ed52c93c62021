"""What a worker keeps of a job between tasks: the parts that never change."""

from dataclasses import dataclass
from functools import lru_cache

from app.datasets.profile import Profile
from app.modules import registry
from app.modules.base import ModuleType
from app.search.config import JobConfig
from app.store import jobs
from app.store.database import reading, writing
from app.store.tables import Job, Task
from app.store.tasks import LeaseLost


@dataclass(frozen=True)
class Setup:
    id: str
    dataset: str
    profile: Profile
    config: JobConfig
    types: dict[str, ModuleType]
    inherited: dict[str, str]
    """As `Start.weights`."""


@lru_cache(maxsize=16)
def setup(job_id: str) -> Setup:
    with reading() as session:
        if (job := session.get(Job, job_id)) is None:
            raise LeaseLost
        profile, config = Profile.model_validate(job.profile), JobConfig.model_validate(job.config)
        inherited = job.start.get("weights") or {}
    types = registry.configured(config.modules, config.module_types)
    return Setup(job.id, job.dataset, profile, config, types, inherited)


def fail_job(task: Task, message: str) -> None:
    with writing() as session:
        jobs.end(session, jobs.finish_task(session, task), "failed", message)
