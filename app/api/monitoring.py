"""What an operator watches: request logs, Prometheus metrics and the list of workers."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from http import HTTPMethod

import structlog
from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import usage
from app.api.guard import Owner, v1_router
from app.api.paging import DEFAULT_LIMIT, IdCursor, Limit, Page, page
from app.api.problems import documented
from app.store import slots, tasks
from app.store.database import reading
from app.store.tables import Job, Leftover, Slot, Task

router = v1_router("workers")

PROBES = ("/healthz", "/readyz", "/metrics")
log = structlog.get_logger(__name__)
registry = CollectorRegistry()
latency = Histogram(
    "neatwork_request_seconds",
    "Time until a reply begins.",
    ["method", "route", "status"],
    registry=registry,
)


class Worker(BaseModel):
    id: str
    queue: str
    host: str
    pid: int
    device: str
    busy: bool
    job: str | None = Field(description="The job that it works on, if that is one of yours.")
    started_at: datetime
    seen_at: datetime


@router.get("/workers")
def list_workers(owner: Owner, cursor: IdCursor = None, limit: Limit = DEFAULT_LIMIT) -> Page[Worker]:
    """Every slot that has a fresh heartbeat."""
    live = select(Slot).where(slots.alive(), Slot.id > (cursor or "")).order_by(Slot.id).limit(limit + 1)
    held = select(Task.slot, Job.id).outerjoin(Job, (Job.id == Task.job_id) & (Job.owner == owner))
    with reading() as session:
        jobs = dict(session.execute(held.where(Task.slot.is_not(None))).all())
        rows = session.scalars(live).all()

    def view(slot: Slot) -> Worker:
        fields = {name: getattr(slot, name, None) for name in Worker.model_fields}
        return Worker.model_validate(fields | {"busy": slot.id in jobs, "job": jobs.get(slot.id)})

    return page(rows, limit, view, lambda slot: slot.id)


class Cluster(Collector):
    """Read from SQL at each scrape, so any API process reports the whole cluster."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        waiting = select(Task.queue, func.count()).where(Task.slot.is_(None)).group_by(Task.queue)
        totals = select(Job.status, func.count(), func.sum(Job.evaluated), func.sum(Job.failed))
        with reading() as session:
            depth = dict.fromkeys(tasks.QUEUES, 0) | dict(session.execute(waiting).all())
            live, idle = slots.counts(session), slots.counts(session, idle=True)
            refused = session.execute(select(func.count(Leftover.error))).scalar_one()
            jobs = session.execute(totals.group_by(Job.status)).all()
        evaluated, failed = (sum(int(row[column]) for row in jobs) for column in (2, 3))
        busy = {queue: max(0, live[queue] - idle.get(queue, 0)) for queue in live}
        outcomes = {"succeeded": evaluated - failed, "failed": failed}
        yield _gauge("queue_depth", "Tasks waiting for a slot.", "queue", depth)
        yield _gauge("slots", "Slots with a fresh heartbeat.", "queue", live)
        yield _gauge("slots_busy", "Slots that hold a task.", "queue", busy)
        yield _gauge("jobs", "Stored jobs.", "status", {row[0]: row[1] for row in jobs})
        yield _gauge("candidates", "Evaluated candidates of the stored jobs.", "outcome", outcomes)
        yield GaugeMetricFamily("neatwork_failed_deletes", "Deletes that will be tried again.", refused)


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"neatwork_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


registry.register(Cluster())


def metrics() -> Response:
    """For Prometheus. It holds counts only: no names, ids or owners."""
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class Observed:
    """Logs and times each request by its route's pattern: a path or a query string may hold anything."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, replied = time.perf_counter(), False

        async def observing(message: Message) -> None:
            nonlocal replied
            if message["type"] == "http.response.start":
                replied = True
                _observe(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            await self.app(scope, receive, observing)
        except Exception:
            if scope["type"] == "http" and not replied:
                _observe(scope, 500, time.perf_counter() - started)
            raise


def _observe(scope: Scope, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    latency.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    if caller := scope.get("state", {}).get("caller"):
        fields["owner"] = caller.owner
    if re.fullmatch("[0-9a-f]{21}", job_id := scope.get("path_params", {}).get("job_id", "")):
        fields["job_id"] = job_id
    (log.debug if route in PROBES else log.info)("request", **fields)


def install(app: FastAPI) -> None:
    app.add_middleware(Observed)
    app.include_router(usage.router)
    app.get("/metrics", tags=["health"], response_class=PlainTextResponse, responses=documented(503))(metrics)
