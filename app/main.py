"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from app import logs
from app.api import (
    ancestry,
    batches,
    browsers,
    candidate_lists,
    candidates,
    datasets,
    evaluators,
    events,
    health,
    jobs,
    models,
    modules,
    monitoring,
    operations,
    pareto,
    problems,
    results,
    retraining,
    sign_in,
    submission,
    tfne,
    upkeep,
)
from app.settings import settings
from app.store import files
from app.store.schema import migrate


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    logs.configure()
    migrate()
    files.prepare()
    settings().operator_key()
    with upkeep.running():
        yield


app = FastAPI(
    title="Neatwork",
    summary="Send a data set and a budget. Get back a neural network that evolution designed for it.",
    version=version("neatwork"),
    lifespan=_lifespan,
    redoc_url=None,
)
for resource in (
    datasets,
    submission,
    jobs,
    retraining,
    evaluators,
    events,
    models,
    batches,
    results,
    candidate_lists,
    candidates,
    ancestry,
    pareto,
    modules,
    operations,
    tfne,
    monitoring,
    sign_in,
    health,
):
    app.include_router(resource.router)
browsers.install(app)
monitoring.install(app)
problems.install(app)
