"""What browsers need: the dashboard's files, and leave for other origins to call the API."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from app.settings import settings

STATIC = Path(__file__).parents[1] / "dashboard" / "static"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # File names carry no version, so a browser must ask whether its copy is current.
    "Cache-Control": "no-cache",
}


class DashboardFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def _with_allowed_origins(app: ASGIApp) -> ASGIApp:
    origins = [origin.strip().rstrip("/") for origin in settings().allowed_origins.split(",")]
    if not any(origins):
        return app
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "Idempotency-Key", "Last-Event-ID"],
        expose_headers=["Content-Disposition", "Location", "Retry-After"],
    )


def install(app: FastAPI) -> None:
    files = DashboardFiles(directory=STATIC)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.mount("/static", files)
    app.add_middleware(_with_allowed_origins)
