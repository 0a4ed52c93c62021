"""A job on the real planner and store, with made-up trainings and a made-up clock."""

import heapq
import math

import numpy as np
from sqlalchemy import select, update

from app.evolution.state import Genome
from app.search.trial import Order, Trial, family
from app.store import jobs, slots, tables, tasks
from app.store.database import reading, writing
from workers import breeding, recording
from workers.jobs import setup
from workers.lease import Lease

PARAMETERS = 1000


def trial_of(order, loss, epochs=None, seconds=0.001, size=PARAMETERS):
    residuals = np.random.default_rng(order.candidate).choice([-1, 1], 200) * 0.1 + 1
    return Trial(
        order,
        1 - loss,
        loss,
        parameters=size,
        flops=size,
        epochs=epochs or order.epochs,
        seconds=seconds,
        weights=f"w/{order.number}",
        residuals=residuals * math.sqrt(loss),
    )


def learns(order, genome, seconds):
    return trial_of(order, 1 / (1 + order.number))


def breaks(order, genome, seconds):
    return Trial(order, failure="error", error="It broke.")


def learner(epoch_seconds, gain, handicap=lambda order, genome: 0, size=lambda number: PARAMETERS):
    """Its loss falls with the epochs that the time allows, by `gain` in all."""

    def train(order, genome, seconds):
        took = min(order.epochs * epoch_seconds, seconds)
        loss = 0.1 + gain / (1 + (took / epoch_seconds) ** 0.3) + handicap(order, genome)
        return trial_of(order, loss, took / epoch_seconds, took, size(order.candidate))

    return train


class Run:
    """Stands in for the workers of one job."""

    def __init__(self, api, job_id, slots=1):
        self.api, self.id, self.path, self.slots = api, job_id, f"/v1/jobs/{job_id}", slots
        self.clock = self.busy = 0.0
        self.families = {}

    @classmethod
    def start(cls, api, slots=1, **request):
        _report(slots)
        return cls(api, api.post("/v1/jobs", json=request).raise_for_status().json()["id"], slots)

    def post(self, action, **body):
        return self.api.post(f"{self.path}/{action}", json=body).raise_for_status().json()

    def job(self):
        return self.api.get(self.path).json()

    def items(self, name, **query):
        return self.api.get(f"{self.path}/{name}", params={"limit": 100} | query).json()["items"]

    def work(self, trainings=None, train=learns):
        """Until no task is left, or just after so many trainings. Returns their orders, as they ended."""
        orders, running = [], []
        while len(orders) != trainings:
            if len(orders) % 10 == 0:
                _report(self.slots)
            if task := _claim("control"):
                breeding.run(Lease(task))
            elif len(running) < self.slots and (task := _claim("train")):
                self._begin(task, train, running)
            elif running:
                self.clock, _, task, trial = heapq.heappop(running)
                with writing() as session:
                    session.execute(update(tables.Job).filter_by(id=self.id).values(elapsed=self.clock))
                recording.record(task, trial)
                orders.append(trial.order)
            else:
                break
        return orders

    def _begin(self, task, train, running):
        if task.kind == "deliver":
            return _deliver(task)
        order = Order.model_validate(task.request["order"])
        with reading() as session:
            stored = select(tables.Candidate.genome).filter_by(job_id=self.id, number=order.candidate)
            genome, spent = (
                Genome.model_validate(session.scalar(stored)),
                jobs.spent(jobs.of_task(session, task), 0),
            )
        left = (task.request["deadline"] or math.inf) - spent.seconds
        if source := task.request["replays"]:
            with reading() as session:
                left = math.inf if session.get(tables.Trial, (source, order.number)) else 0
        if left <= 0:
            return recording.skip(task)
        folds, self.families[order.candidate] = setup(self.id).config.training.folds, family(genome)
        trial = train(order, genome, min(order.seconds or math.inf, left / folds))
        trial.seconds *= folds
        self.busy += trial.seconds
        return heapq.heappush(running, (self.clock + trial.seconds, task.id, task, trial))


def _report(count):
    details = {"queue": "train", "host": "", "pid": 0, "device": "cpu", "module_types": []}
    with writing() as session:
        for number in range(count):
            slots.beat(session, f"slot {number}", details)


def _claim(queue):
    with writing() as session:
        return tasks.claim(session, queue, "slot 0")


def _deliver(task):
    with writing() as session:
        job = jobs.finish_task(session, task)
        job.stage, job.model_id = None, "made-up"
        if job.status in jobs.OPEN:
            jobs.end(session, job, "succeeded")
