"""A job's delivered model."""

from functools import partial
from typing import Literal

from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from app.api.guard import Owner, v1_router
from app.api.jobs import get_job
from app.api.waiting import poll
from app.errors import Conflict
from app.store import files, jobs, tables
from app.store.database import reading

router = v1_router("models")

SECONDS_FOR_A_DELIVERY = 60


async def delivered_model(job_id: str, owner: str) -> tables.Model:
    """Waits for a model that is being put together just now."""
    await poll(partial(get_job, job_id, owner), lambda job: job.stage != "delivery", SECONDS_FOR_A_DELIVERY)
    return await run_in_threadpool(_current_model, job_id, owner)


def _current_model(job_id: str, owner: str) -> tables.Model:
    with reading() as session:
        job = jobs.get(session, owner, job_id)
        if job.model_id is None:
            hint = (
                " Wait for it to end, or cancel it to get the best so far." if job.status in jobs.OPEN else ""
            )
            raise Conflict(f"The job has no model; its status is {job.status}.{hint}")
        return session.get_one(tables.Model, job.model_id)


@router.get("/jobs/{job_id}/model", response_class=FileResponse)
async def download_model(job_id: str, owner: Owner, format: Literal["keras"] = "keras") -> FileResponse:
    model = await delivered_model(job_id, owner)
    path = await run_in_threadpool(files.local, files.model_key(job_id, model.id))
    return FileResponse(path, filename=f"{job_id}.keras", media_type="application/octet-stream")
