"""The `predict` task: one turn of a batch prediction. It reads on in the file, or answers some pieces.

A piece's files are stored before the transaction that counts it. So a turn that dies loses one piece at
most, and that piece's files are written again, with the same content.
"""

import gzip
import io
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app import broker
from app.datasets.options import Options
from app.datasets.profile import Array, Profile
from app.errors import Problem, Unavailable
from app.kinds import apart, input_reader
from app.kinds.input_sizes import Scale
from app.store import batch_answers, batches, files, jobs, leftovers, tasks, usage
from app.store.database import now, reading, writing
from app.store.files import StorageError
from app.store.tables import Batch, Job, Json, Task
from neatwork.answers import Answers
from neatwork.sheets import Column, answer_columns, csv_bytes
from workers.delivered import Delivered
from workers.lease import Lease

SECONDS_IN_A_TURN = 5
SECONDS_BETWEEN_LOOKS = 0.5
BYTES_OF_A_VALUE = 10
"""About, in the two formats together."""


def run(lease: Lease) -> None:
    try:
        with _tidying(lease.task):
            _take_turn(lease)
    except StorageError:
        raise
    except apart.Died:
        with writing() as session:
            tasks.hand_back(session, lease.task, blame="crash")
    except Unavailable as error:  # The temporary folder, which may have room later.
        raise StorageError(error.cause) from error
    except Problem as problem:
        _fail(lease.task, problem)


def fail(task: Task, failure: str, message: str) -> None:
    _fail(task, Problem(message))


def _take_turn(lease: Lease) -> None:
    with _holding(lease.task) as (_, batch):
        batch.status = "running"
    batch = _read(lease, batch) if batch.pieces_answered == batch.pieces else _answer(lease, batch)
    if batch.answered == batch.rows:
        _end(lease.task, "succeeded")
        return
    with _holding(lease.task) as (session, batch):
        tasks.finish(session, lease.task)
        task_ids = batches.add_turn(session, batch)
    broker.announce("train", task_ids)


@contextmanager
def _holding(task: Task) -> Iterator[tuple[Session, Batch]]:
    """A transaction that counts only while the task is this slot's. A batch that is gone ends its task."""
    with writing() as session:
        batch = session.scalar(select(Batch).where(Batch.id == task.request["batch"]).with_for_update())
        if batch is None:
            tasks.finish(session, task)
        elif tasks.renew(session, task):
            yield session, batch
            return
    raise tasks.LeaseLost


def _read(lease: Lease, batch: Batch) -> Batch:
    if batch.rows_read == batch.rows:  # The turn before died after the last piece.
        return batch
    profile, asked = Profile.model_validate(jobs.model(batch.model_id).description["profile"]), batch.request
    with ThreadPoolExecutor(1) as pool, apart.child(input_reader.__name__) as reader:
        request = input_reader.Request(
            path=files.fetched(batches.key(batch, "file"), reader.folder / "file"),
            name=batch.name,
            profile=profile,
            options=Options(**asked["options"]),
            keep=asked["keep"],
            start=batch.rows_read,
        )
        reply = pool.submit(reader.ask, request)
        while not wait([reply], SECONDS_BETWEEN_LOOKS).done:
            lease.check()
            with _holding(lease.task):
                pass
        read = input_reader.Read.model_validate_json(reply.result())
        if read.rows:
            with reading() as session:
                usage.check_room(
                    session, batch.owner, read.rows * Scale.of(profile).values * BYTES_OF_A_VALUE
                )
        for number, path in enumerate(read.pieces, batch.pieces):
            lease.check()
            with path.open("rb") as piece:
                files.put(batches.input_key(batch, number), piece)
    with _holding(lease.task) as (session, batch):
        batches.prolong(session, batch)
        batch.rows = batch.rows or read.rows
        batch.rows_read, batch.pieces = batch.rows_read + read.inputs, batch.pieces + len(read.pieces)
    if batch.rows_read == batch.rows:
        files.remove(batches.key(batch, "file"))
    return batch


def _answer(lease: Lease, batch: Batch) -> Batch:
    model, report = _loaded(batch.model_id), batches.report(batch)
    ends = time.monotonic() + SECONDS_IN_A_TURN
    while (number := batch.pieces_answered) < batch.pieces:
        lease.check()
        piece = input_reader.unpacked(files.read(batches.input_key(batch, number)))
        answers = Answers.of(model.description["profile"], report["warnings"])
        answers.add(model.answer_parsed(piece.parsed, batch.request["threshold"]))
        report = {"names": report.get("names", list(piece.names)), "warnings": answers.warnings}
        # JSON inputs may have ids in one piece and none in the next.
        blank = [""] * len(answers.predictions)
        names = [Column(name, piece.names.get(name, blank)) for name in report["names"]]
        _store(batch, number, [*names, *answer_columns(answers)], report)
        with _holding(lease.task) as (session, batch):
            batches.prolong(session, batch)
            batch.answered, batch.answers = batch.answered + piece.inputs, batch.answers + len(blank)
            batch.pieces_answered = number + 1
        files.remove(batches.input_key(batch, number))
        if time.monotonic() > ends:
            break
    return batch


def _store(batch: Batch, number: int, columns: list[Column], report: Json) -> None:
    contents = {
        "csv.gz": gzip.compress(csv_bytes(columns, header=not number), compresslevel=1),
        "parquet": batch_answers.parquet_of([(_legible(each.name), _typed(each)) for each in columns]),
        "json": json.dumps(report).encode(),
    }
    for suffix, content in contents.items():
        files.put(batches.answer_key(batch, number, suffix), io.BytesIO(content))


def _typed(column: Column) -> Array:
    """A column's type must not depend on the piece, so all of the labels decide it."""
    if column.is_share:
        return np.array(column.cells, "float32")
    if any(isinstance(each, str) for each in column.labels or column.cells[:1]):
        return np.array([_legible(str(cell)) for cell in column.cells], object)
    return np.array(column.cells, np.array(column.labels or [0.0]).dtype)


def _legible(text: str) -> str:
    """JSON can spell half a character, and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def _fail(task: Task, problem: Problem) -> None:
    error = {"cause": problem.cause, "field": problem.field, "status": problem.status}
    with _tidying(task):
        with _holding(task) as (_, batch):
            pass
        files.put(batches.key(batch, "error.json"), io.BytesIO(json.dumps(error).encode()))
        _end(task, "failed")


def _end(task: Task, status: str) -> None:
    _loaded.cache_clear()
    with _holding(task) as (session, batch):
        tasks.finish(session, task)
        batches.prolong(session, batch)
        batch.status, batch.finished_at = status, now(session)
        for key in _useless(batch):
            leftovers.condemn(session, key)
    for key in _useless(batch):
        leftovers.clear(key)


def _useless(batch: Batch) -> list[str]:
    names = ["file", "inputs", *["answers"] * (batch.status == "failed")]
    return [] if batch.status in jobs.OPEN else [batches.key(batch, name) for name in names]


@contextmanager
def _tidying(task: Task) -> Iterator[None]:
    """A turn that is cut off may have stored files after the batch had ended, or was deleted."""
    try:
        yield
    except (tasks.LeaseLost, StorageError):
        _loaded.cache_clear()
        batch_id, job_id = task.request["batch"], task.request["job"]
        with writing() as session:
            if batch := session.get(Batch, batch_id):
                keys = _useless(batch)
            elif session.get(Job, job_id):
                keys = [batches.folder(Batch(id=batch_id, job_id=job_id))]
            else:
                keys = [files.job_folder(job_id)]
            for key in keys:
                leftovers.condemn(session, key)
        for key in keys:
            leftovers.clear(key)
        raise


@lru_cache(maxsize=1)
def _loaded(model_id: str) -> Delivered:
    stored = jobs.model(model_id)
    return Delivered(files.local(files.model_key(stored.job_id, stored.id)), stored.description)
