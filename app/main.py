"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from fastapi import FastAPI

from app import api
from app.settings import settings
from app.store.schema import migrate


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    migrate()
    settings().operator_key()
    yield


app = FastAPI(
    title="Neatwork",
    summary="Send a data set and a budget. Get back a neural network that evolution designed for it.",
    version=version("neatwork"),
    lifespan=_lifespan,
    redoc_url=None,
)
for found in iter_modules(api.__path__, "app.api."):
    resource = import_module(found.name)
    if hasattr(resource, "router"):
        app.include_router(resource.router)
    if hasattr(resource, "install"):
        resource.install(app)
