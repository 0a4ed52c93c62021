"""The `offer` task: build a candidate's network, and put it on offer to the job's external callers."""

import time

import keras

from app.evolution.state import Genome
from app.search.trial import Trial
from app.store import jobs, offers, tasks
from app.store.database import reading, writing
from app.store.tables import Candidate, Task
from workers.evaluation import failed
from workers.jobs import Setup, setup
from workers.lease import Lease
from workers.networks.assembly import Network, assemble_bare
from workers.networks.updates import keras_optimizer
from workers.recording import record

ALLOWED_SECONDS = 60


def run(lease: Lease) -> None:
    lease.allow(ALLOWED_SECONDS)
    job, order, started = setup(str(lease.task.job_id)), offers.order_of(lease.task), time.monotonic()
    with reading() as session:
        if (candidate := session.get(Candidate, (job.id, order.candidate))) is None:
            raise tasks.LeaseLost
        genome = Genome.model_validate(candidate.genome)
    try:
        network, configs = _built(job, genome)
    except (Exception, SystemExit) as error:
        return record(lease.task, failed(Trial(order), error, started))
    with writing() as session:
        jobs.finish_task(session, lease.task)
        candidate = session.get_one(Candidate, (job.id, order.candidate))
        candidate.parameters, candidate.flops = network.parameters, network.flops
        candidate.network = network.diagram | configs
        tasks.add(session, offers.QUEUE, offers.KIND, job.id, [lease.task.request])
    return None


def fail(task: Task, failure: str, message: str) -> None:
    record(task, Trial(offers.order_of(task), failure=failure, error=message))


def _built(job: Setup, genome: Genome) -> tuple[Network, dict[str, object]]:
    # Without this, layers' names would count on from the last network.
    keras.utils.clear_session(free_memory=False)
    network = assemble_bare(genome, job.config, job.types)
    parts = {"model": network.model, "optimizer": keras_optimizer(genome.blueprint.optimizer)}
    return network, {name: keras.saving.serialize_keras_object(each) for name, each in parts.items()}
