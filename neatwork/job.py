"""One search, its result and its model."""

import os
import tempfile
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from neatwork import batches, downloads, submission, trials, waiting
from neatwork.answers import (
    LISTS,
    TOO_LARGE,
    Answers,
    counted_after,
    in_requests,
    most_in_a_request,
    warning_lines,
)
from neatwork.connection.api import PATIENT, Api
from neatwork.errors import Conflict, InputWarning, InvalidInput, JobFailed, NeatworkError, NotFound
from neatwork.model import Model, load
from neatwork.predictor import Predictor
from neatwork.progress import Display
from neatwork.replies import Json, as_list, given
from neatwork.trials import Fitness, Network, Trial
from neatwork.words import quoted, score

if TYPE_CHECKING:
    import pandas as pd

    from neatwork.explanation import Explanation

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Format = Literal["keras", "onnx", "savedmodel"]
MOST_REQUESTS = 20
"""Inputs that need more go to batch prediction."""


class Job(Predictor):
    """A search on a service, from `Client.run`, `Client.submit` or `Client.job`.

        job.result["test"]                         the model's score on rows that were held out
        job.explain()                              what the model has learnt
        job.predict(new), job.predict_proba(new)   and predict_interval, explain_rows
        job.predict_file("big.csv", "out.parquet") from file to file, in little memory
        job.download("model.keras")                or model.onnx
        job.retrain(next_month)                    a new job that starts from this one
        job.wait(), job.cancel(), job.resume(seconds=300)

    While the job runs, its properties ask the service. `json` is the service's last reply, whole.
    """

    def __init__(self, api: Api, json: Json, chosen: Json | None = None) -> None:
        self._api, self._chosen = api, chosen or {}
        self._descriptions: dict[str, Json] = {}
        self.json = json | self._chosen

    def __repr__(self) -> str:
        job, words = self.json, ""
        if result := job["result"]:
            words = f", test {result['metric']} {score(result['test'])}"
        elif job["best"]:
            words = f", best {job['config']['metric']} {score(job['best']['fitness'])}"
        return f"<Job {self.id} {quoted(job['name'])}: {job['status']}{words}>"

    @property
    def id(self) -> str:
        """For `Client.job`, the command line and the dashboard."""
        return str(self.json["id"])

    @property
    def status(self) -> Status:
        """queued, running, succeeded, failed or cancelled."""
        status: Status = self._latest()["status"]
        return status

    @property
    def result(self) -> Json:
        """The model's `metric`, `test` score, `test_interval`, `baselines`, `split` and more."""
        result: Json = self._delivered()["result"]
        return result

    @property
    def notes(self) -> list[str]:
        """What was adjusted, and warnings about the data, such as a column that gives the target away."""
        return list(self._latest()["notes"])

    @property
    def description(self) -> Json:
        """The model's `target`, `labels` and `inputs`, and in `profile` how its data was read."""
        if (model := self._delivered()["model_id"]) not in self._descriptions:
            self._descriptions[model] = self._call("GET", "/model/description", params={"model": model})
        return self._descriptions[model]

    def dataset(self) -> Json:
        """How its upload was read: each of the `columns` with its type and use, the `split`, and `notes`."""
        if self.json["dataset"] is None:
            raise Conflict("A job with an external evaluator has no data set.")
        return self._api.call("GET", f"/v1/datasets/{self.json['dataset']}")

    def refresh(self) -> Self:
        """Ask the service again, as after the job was resumed from elsewhere."""
        return self._took(self._call("GET", ""))

    def wait(self, timeout: float | None = None) -> Self:
        """Show its progress until it ends. Ctrl-C leaves it running.

        Raises `JobFailed` if it fails, and `TimeoutError` after `timeout` seconds.
        """
        self._took(waiting.follow(self._api, self.refresh().json, timeout))
        if self.json["status"] == "failed":
            raise JobFailed(f"Job {self.id} failed. {self.json['error']}")
        return self

    def cancel(self) -> Self:
        """Stop it. It keeps its best model so far, and can be resumed."""
        return self._took(self._call("POST", "/cancel"))

    def resume(
        self,
        *,
        seconds: float | None = None,
        candidates: int | None = None,
        generations: int | None = None,
        target_fitness: float | None = None,
    ) -> Self:
        """Let a job that has ended go on, and return at once: `job.resume(seconds=300).wait()`.

        A budget counts from now. Without one, a cancelled job finishes its own; a finished one gets it again.
        """
        budget = given(
            seconds=seconds, candidates=candidates, generations=generations, target_fitness=target_fitness
        )
        waiting.await_workers(self._api)
        return self._took(self._api.once("POST", f"/v1/jobs/{self.id}/resume", {"budget": budget or None}))

    def delete(self) -> None:
        """Stop it, and remove it from the service with its history and its models."""
        self._api.once("DELETE", f"/v1/jobs/{self.id}")

    def candidates(self, **filters: Any) -> "pd.DataFrame":
        """Every candidate by its number, with its `fitness`, `parameters`, `seconds` and any `error`.

        `filters` are the HTTP API's, such as `generation=3`, `status="failed"` or `sort="fitness"`.
        """
        import pandas as pd

        found = pd.DataFrame(self._api.items(f"/v1/jobs/{self.id}/candidates", **filters))
        return found.set_index("number") if len(found) else found

    def download(self, path: str | os.PathLike[str] | None = None, format: Format | None = None) -> Path:
        """Save the model, with its preprocessing, and return where.

        The ending picks the format: .keras (for `neatwork.load` and plain Keras), .onnx, or .zip for a
        TensorFlow SavedModel. Without a path, or with a folder, it is model.keras, then model-2.keras.
        """
        where = downloads.destination(None if path is None else Path(path), format)
        return downloads.download(self._api, self._delivered(), where)

    def predict_file(
        self,
        source: str | os.PathLike[str],
        out: str | os.PathLike[str],
        *,
        keep: str | list[str] | None = None,
        threshold: float | None = None,
        **notation: Any,
    ) -> Path:
        """Have the service predict a whole file, and save the answers as `out`, a .csv or .parquet.

        `keep` names columns to copy. `notation` is as for an upload: `header`, `encoding`, `delimiter`,
        `decimal`, `day_first` and `sheet`.
        """
        source, out = Path(source), Path(out)
        if (format := out.suffix.lower()[1:]) not in batches.FORMATS:
            raise InvalidInput(f"{out} must end in .csv or .parquet.", "out")
        if out.resolve() == source.resolve():
            raise InvalidInput(f"{out} is the input. Name another file.", "out")
        downloads.check_writable(out)
        fields = notation | {"keep": as_list(keep), "threshold": threshold}
        with (
            batches.answered(self._api, self._delivered(), source, fields) as batch,
            downloads.replacing(out) as file,
        ):
            batch.download(format, file)
        for line in warning_lines(batch.json["warnings"], batch.json["answers"]):
            warnings.warn(line, InputWarning, stacklevel=2)
        return out

    def model(self) -> Model:
        """The model as `neatwork.load` gives it, which needs no service."""
        with tempfile.TemporaryDirectory(prefix="neatwork-") as folder:
            return load(self.download(folder))

    def models(self) -> list[Json]:
        """Each time that it ends, a job delivers a model. These are they, newest first."""
        return list(self._api.items(f"/v1/jobs/{self.id}/models"))

    def with_model(self, model_id: str) -> "Job":
        """This job with another of its `models` than the current one, which is the best on validation."""
        for model in self.models():
            if model["id"] == model_id:
                return Job(self._api, self.json, {"model_id": model_id, "result": model["result"]})
        raise NotFound(f"The job has no model {quoted(model_id)}.", "model")

    def explain(self) -> "Explanation":
        """The model's score beside a linear model's, the columns that matter and their effects, and more.

        Print it, or see `help(neatwork.Explanation)`. `explain_rows` explains single predictions.
        """
        from neatwork.explanation import Explanation

        job = self._delivered()
        self._api.service.require(["serve"])
        reply = self._call("GET", "/model/explanation", params={"model": job["model_id"]}, timeout=PATIENT)
        return Explanation(job["result"], reply, job["notes"])

    def retrain(self, data: Any, y: Any = None, **options: Any) -> "Job":
        """Run a new job on new data with the same target, starting from this one's genomes and weights.

        The data is read as this job's was, and settings carry over, but for the budget. `options` are those
        of `Client.run`, such as `seconds=40`. This job stays as it is.
        """
        job = Job(self._api, submission.submit(self._api, data, y, options | {"warm_start": self.id}))
        with job._cancelled_by_interrupt():
            return job.wait()

    def work(self, function: Fitness) -> "Candidate":
        """Score an external job's networks with `function` until it ends, and return the best.

        Any number of processes may do so at once: `Client().job(job_id).work(score)`. See `Client.evolve`.
        Ctrl-C leaves the job to the others.
        """
        last_error = trials.score_all(self._api, self.id, function)
        try:
            return self.wait().best()
        except JobFailed as failure:
            raise failure from last_error

    def ask(self, count: int = 1, *, wait: float = 30) -> list[Trial]:
        """Up to `count` networks of an external job to score. None come once it has ended, or after `wait` s.

        A whole caller is:

            while job.status in ("queued", "running"):
                for trial in job.ask():
                    job.tell(trial, score(trial.model()))
        """
        return trials.ask(self._api, self.id, count, wait)

    def tell(self, trial: Trial, fitness: float | None = None, *, error: str | None = None) -> bool:
        """Give a trial's fitness, where higher is better, or why it has none. NaN fails that trial alone.

        Returns whether it counted: only the first word on a trial does.
        """
        return trials.tell(self._api, self.id, trial.id, fitness, error)

    def heartbeat(self, trial: Trial) -> bool:
        """Keep a trial for another `trial.lease_seconds`. False means that its score is of no more use."""
        return trials.heartbeat(self._api, self.id, trial.id)

    def best(self) -> "Candidate":
        """An external job's best candidate so far."""
        if self.json["dataset"] is not None:
            raise Conflict(
                "The service trains this job's networks. See `result`, `candidates` and `download`."
            )
        return Candidate(self._call("GET", "/candidates/best/network"), self)

    @contextmanager
    def _cancelled_by_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as interrupt:
            with suppress(NeatworkError):
                self._took(self._api.once("POST", f"/v1/jobs/{self.id}/cancel"))
                interrupt.add_note(f"The job is cancelled. client.job({self.id!r}) has its best so far.")
            raise

    def _call(self, method: str, route: str, body: Json | None = None, **options: Any) -> Json:
        return self._api.call(method, f"/v1/jobs/{self.id}{route}", body, **options)

    def _took(self, json: Json) -> Self:
        self.json = json | self._chosen
        return self

    def _latest(self) -> Json:
        return (self.refresh() if waiting.unsettled(self.json) else self).json

    def _delivered(self) -> Json:
        """A job that was cancelled with no worker at hand has its model still to be built."""
        if not self._chosen and self._latest()["stage"] == "delivery":
            self._took(waiting.follow(self._api, self.json))
        if self.json["dataset"] is None:
            raise Conflict("A job with an external evaluator has no trained model, only its best network.")
        if self.json["model_id"] is None:
            hint = " Wait for it to end, or cancel it to get the best so far." * waiting.unsettled(self.json)
            raise Conflict(f"The job has no model; its status is {self.json['status']}.{hint}")
        return self.json

    def _reply(self, request: Json) -> Json:
        """The model is named, as a job that is running could deliver another between two requests."""
        self._api.service.require(["serve"])
        query = {"model": self.json["model_id"]}
        try:
            return self._call("POST", "/predict", request, params=query, timeout=PATIENT)
        except InvalidInput as error:
            if error.status != TOO_LARGE or len(request["inputs"]) > 1 or "explain" in request:
                raise
        # One input, such as a graph, that is too large for a request.
        with closing(batches.as_files(request.pop("inputs"))) as files:
            return self._batch_reply(path := next(files), LISTS, request | {"name": path.name})[0]

    def _collect(
        self, answers: Answers, requests: Iterator[list[Any]], lists: Collection[str], options: Json
    ) -> None:
        first = list(islice(requests, MOST_REQUESTS + 1))
        if len(first) <= MOST_REQUESTS or "explain" in options:
            super()._collect(answers, chain(first, requests), lists, options)
            return
        for path in batches.as_files(chain.from_iterable(chain(first, requests))):
            try:
                with counted_after(len(answers.predictions)):
                    reply, _ = self._batch_reply(path, lists, options | {"name": path.name}, optional=True)
                answers.add(reply, lists)
            except batches.Declined:
                most = most_in_a_request(self.description["profile"], explain=False)
                super()._collect(answers, in_requests(batches.inputs_in(path), most), lists, options)

    def _with_index(self, data: Any, lists: Collection[str], options: Json) -> tuple[Answers, Any]:
        from neatwork.data import inputs

        profile = self.description["profile"]
        if "explain" not in options and batches.is_large(paths := inputs.paths_in(data, profile), profile):
            with suppress(batches.Declined):
                reply, names = self._batch_reply(paths[0].resolve(), lists, options, optional=True)
                (answers := Answers.of(profile)).add(reply, lists)
                return answers, inputs.index_of(names)
        return super()._with_index(data, lists, options)

    def _batch_reply(
        self, path: Path, lists: Collection[str], fields: Json, optional: bool = False
    ) -> tuple[Json, dict[str, list[str]]]:
        with batches.answered(self._api, self._delivered(), path, fields, optional) as batch:
            return batch.reply(self.description, lists)

    def _display(self) -> Display:
        return self._api.display


@dataclass(frozen=True, repr=False)
class Candidate(Network):
    """The best network of an external job. The service has no weights: `model()` builds it untrained."""

    job: Job

    def __repr__(self) -> str:
        return f"<Candidate: fitness {score(self.fitness)}, {self.parameters:,} parameters>"

    @property
    def fitness(self) -> float:
        """What the function gave for it."""
        return float(self.json["fitness"])

    @property
    def genome(self) -> Json:
        """Its `blueprint` and `modules`."""
        return dict(self.json["genome"])
