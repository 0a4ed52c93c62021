"""Scoring the networks of a job with an external evaluator."""

import math
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx

from neatwork import waiting
from neatwork.connection.api import QUICK, Api
from neatwork.errors import NeatworkError, Unavailable
from neatwork.replies import Json

SECONDS_PER_ASK = 2
HEARTBEATS_PER_LEASE = 3

Fitness = Callable[[Any], float]


@dataclass(frozen=True)
class Network:
    json: Json = field(repr=False)
    """As the HTTP API gives it, with the Keras configs in `model` and `optimizer`."""

    @property
    def parameters(self) -> int:
        """How many weights it has."""
        return int(self.json["parameters"])

    @property
    def flops(self) -> int:
        """Of one input's forward pass."""
        return int(self.json["flops"])

    @property
    def hyperparameters(self) -> Json:
        """The job's `epochs` and `batch_size`, for callers that want them."""
        return dict(self.json["hyperparameters"])

    def model(self) -> Any:
        """A new, untrained Keras model, compiled with the evolved optimizer and no loss.

        It seeds Python, NumPy and Keras with the candidate's seed, so that a training can be repeated.
        """
        keras = import_keras()
        keras.utils.set_random_seed(self.json["seed"])
        configs = deepcopy([self.json["model"], self.json["optimizer"]])  # Keras empties them as it reads.
        model, optimizer = map(keras.saving.deserialize_keras_object, configs)
        model.compile(optimizer=optimizer)
        return model


@dataclass(frozen=True, repr=False)
class Trial(Network):
    """A network to score, from `Job.ask`. Give its fitness to `Job.tell`."""

    def __repr__(self) -> str:
        return f"<Trial {self.id}: {self.parameters:,} parameters>"

    @property
    def id(self) -> str:
        return str(self.json["id"])

    @property
    def lease_seconds(self) -> float:
        """Without a `tell` or a `heartbeat` for so long, it is handed to another caller."""
        return float(self.json["lease_seconds"])


def import_keras() -> Any:
    try:
        import keras
    except ImportError as error:
        raise Unavailable(f"Building networks needs Keras 3 and a backend for it. {error}.") from error
    return keras


def ask(api: Api, job_id: str, count: int, wait: float) -> list[Trial]:
    """A repeat after a lost reply does no harm: what that reply held is handed out again."""
    api.service.require(waiting.ALL_QUEUES)
    timeout = httpx.Timeout(wait + (QUICK.read or 0), connect=QUICK.connect)
    reply = api.call("POST", f"/v1/jobs/{job_id}/ask", params={"count": count, "wait": wait}, timeout=timeout)
    return [Trial(item) for item in reply["items"]]


def tell(api: Api, job_id: str, trial_id: str, fitness: float | None, error: str | None) -> bool:
    outcome: Json = {} if error is None else {"error": error}
    if fitness is not None:
        outcome["fitness"] = value if math.isfinite(value := float(fitness)) else None
    return bool(api.call("POST", f"/v1/jobs/{job_id}/tell", {"trial": trial_id} | outcome)["counted"])


def heartbeat(api: Api, job_id: str, trial_id: str) -> bool:
    return bool(api.once("POST", f"/v1/jobs/{job_id}/heartbeat", {"trial": trial_id})["held"])


def score_all(api: Api, job_id: str, function: Fitness) -> Exception | None:
    """Until the job ends. Returns the last exception that `function` raised."""
    import_keras()
    last_error = None
    with api.display.bar(logged=True) as show:
        while (job := api.call("GET", f"/v1/jobs/{job_id}"))["status"] in waiting.OPEN:
            show(waiting.step_of(job))
            for trial in ask(api, job_id, 1, SECONDS_PER_ASK):
                fitness = error = None
                try:
                    with _renewing(partial(heartbeat, api, job_id, trial.id), trial.lease_seconds):
                        fitness = float(function(trial.model()))
                except Exception as raised:
                    last_error, error = raised, "".join(traceback.format_exception_only(raised)).strip()
                tell(api, job_id, trial.id, fitness, error)
    return last_error


@contextmanager
def _renewing(beat: Callable[[], bool], lease_seconds: float) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(lease_seconds / HEARTBEATS_PER_LEASE):
            with suppress(NeatworkError):  # The tell that follows reports what lasts.
                beat()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
