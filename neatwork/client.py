"""The way in: a connection to a service."""

from itertools import islice
from typing import Any, Self

from neatwork import submission, trials
from neatwork.connection.api import ID, Api
from neatwork.errors import NotFound
from neatwork.job import Candidate, Job, Status
from neatwork.replies import Json, given
from neatwork.trials import Fitness
from neatwork.words import quoted


class Client:
    """A connection to a Neatwork service. Start with `run`.

    The service is the one at `url` or NEATWORK_URL, with the key in `api_key` or NEATWORK_API_KEY. Otherwise
    it is one that runs on this machine's home folder (NEATWORK_HOME), such as `neatwork serve`. Otherwise the
    client starts one, with `workers` training slots (default: one per core). That ends with this process,
    with `close` or with a `with` block. Jobs and models stay in the home folder.

    Progress shows in a terminal or a notebook. `progress=True` also writes lines to a log; False hides it.
    A pickled client, or anything that holds one, leaves its key behind.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.api = Api(url, api_key, workers, progress)
        self.api.service.key()  # A wrong address or a missing key is reported at once.

    def __repr__(self) -> str:
        return f"<Client of {self.api.url or 'the service on this machine'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the service, if this client started it."""
        self.api.close()

    def run(
        self,
        data: Any,
        y: Any = None,
        *,
        target: Any = None,
        seconds: float | None = None,
        candidates: int | None = None,
        metric: str | None = None,
        seed: int | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Job:
        """Search for a model of `data`, and return the finished `Job`. Ctrl-C cancels it.

            client.run(frame, target="Churn")
            client.run(images, labels, seconds=600)

        data        A DataFrame of raw columns: numbers, categories, dates, text and gaps need no preparation.
                    Or an array of vectors, images or sequences; a file or folder; an upload's id; or a
                    built-in data set such as "iris". A fifth of the rows is held out for the test score.
        y, target   What to predict: its values, or its column (or a list of them). Default: the last column.
        seconds     The budget. Default: 120.
        candidates  A budget in networks to try. Without `seconds`, the same `seed` gives the same model.
        metric      accuracy, balanced_accuracy, macro_f1, roc_auc, average_precision or log_loss for classes;
                    r2, rmse or mae for numbers.

        `options` say how to read the data, as for `upload`: task, ignore, group, time, weight and so on. Or
        they are a job's other settings: generations, target_fitness, strategy, minimize, pretrained, limits,
        training, modules, warm_start (see `Job.retrain`) and so on.
        """
        own = given(
            target=target, seconds=seconds, candidates=candidates, metric=metric, seed=seed, name=name
        )
        job = self.submit(data, y, **own, **options)
        with job._cancelled_by_interrupt():
            return job.wait()

    def submit(self, data: Any = None, y: Any = None, **options: Any) -> Job:
        """As `run`, but return as soon as the job has started. `Job.wait` follows it.

        If this client started the service, the job pauses when this process ends.
        With `evaluator="external"` and the shapes in place of data, it starts a job for `Job.work` or `ask`.
        """
        return Job(self.api, submission.submit(self.api, data, y, options))

    def start(self, request: Json) -> Job:
        """As `submit`, from the body of the HTTP API's `POST /v1/jobs`."""
        return Job(self.api, submission.start(self.api, request))

    def evolve(
        self,
        function: Fitness,
        *,
        input_shape: list[int],
        output_shape: list[int],
        candidates: int | None = None,
        seconds: float | None = None,
        **settings: Any,
    ) -> Candidate:
        """Evolve networks against any fitness, and return the best `Candidate`. Ctrl-C cancels the job.

            best = client.evolve(score, input_shape=[4], output_shape=[2], candidates=500)
            best.fitness, best.model(), best.job

        `function(model)` runs in this process and returns a number, where higher is better. It gets an
        untrained Keras model with linear outputs and the evolved `model.optimizer`, and trains or tries it as
        it likes. An exception or NaN fails that candidate alone. The shapes leave out the batch. `settings`
        are a job's, such as seed, strategy, name, modules or output_layers.

        More processes join in with `Client().job(job_id).work(function)`.
        """
        trials.import_keras()
        shapes = {"evaluator": "external", "input_shape": input_shape, "output_shape": output_shape}
        job = self.submit(**shapes, candidates=candidates, seconds=seconds, **settings)
        with job._cancelled_by_interrupt():
            return job.work(function)

    def upload(self, data: Any, y: Any = None, *, like: Job | None = None, **fields: Any) -> Json:
        """Store data for several jobs, and return how it was read. `run` takes its `["id"]`.

        target        The column to predict, or a list of them.
        task          "classification" or "regression". Default: by the target's values.
        ignore        Columns to leave out.
        column_types  Such as {"zip": "category"}: number, category, boolean, date, time or text.
        group, time   The column whose values stay together in one split; the one whose latest rows are held
                      out. Default: inferred, unless split="random".
        weight        Sample weights, or their column.
        kind          "table", "vector", "image", "sequence" or "graph". Default: by the data's shape.
        series        In a table with a row for each step, the column that names each sequence.
        test_file, validation_file   Rows that replace that split: a DataFrame, a pair (x, y) or a path.
        like          An earlier job. What is not said here is read as its data was.

        A DataFrame's index is no input, unless one of these names it. For files there are also header,
        encoding, delimiter, decimal, day_first, sheet, image_size and add_reverse_edges.
        """
        return submission.upload(self.api, data, y, fields, like.id if like else None)

    def job(self, job_id: str) -> Job:
        """A job by its id, or "last" for the newest."""
        if ID.fullmatch(job_id):
            return Job(self.api, self.api.call("GET", f"/v1/jobs/{job_id}"))
        if job_id != "last":
            hint = " Python's `neatwork.load` predicts from a model's file." * job_id.endswith(".keras")
            raise NotFound(
                f"{quoted(job_id)} is not a job. Give an id from the list of jobs, or 'last'.{hint}"
            )
        if not (newest := self.jobs(limit=1)):
            raise NotFound("There are no jobs yet.")
        return newest[0]

    def jobs(self, *, status: Status | None = None, name: str | None = None, limit: int = 50) -> list[Job]:
        """Newest first. `name` matches any part of a job's name."""
        found = self.api.items("/v1/jobs", **given(status=status, name=name))
        return [Job(self.api, job) for job in islice(found, limit)]

    def dataset(self, dataset_id: str) -> Json:
        """How an upload was read."""
        if not ID.fullmatch(dataset_id):
            raise NotFound(f"{quoted(dataset_id)} is not an upload. Give an id from the list of data sets.")
        return self.api.call("GET", f"/v1/datasets/{dataset_id}")

    def datasets(self, *, limit: int = 50) -> list[Json]:
        """Uploads, newest first."""
        return list(islice(self.api.items("/v1/datasets"), limit))

    def delete_dataset(self, dataset_id: str) -> None:
        """Remove an upload. Its jobs keep their models, but cannot be resumed."""
        self.api.once("DELETE", f"/v1/datasets/{self.dataset(dataset_id)['id']}")

    def usage(self) -> Json:
        """The `bytes` that you store on the service, your `limit`, and the bytes of `datasets` and `jobs`."""
        return self.api.call("GET", "/v1/usage")
