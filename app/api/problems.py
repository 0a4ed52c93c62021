"""Every error leaves as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.errors import Problem, quoted
from app.store import files
from app.store.database import OUTAGES, describe

MEDIA_TYPE = "application/problem+json"
MOST_ERRORS = 20
log = structlog.get_logger(__name__)


class FieldError(BaseModel):
    field: str
    message: str


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route, for OpenAPI."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def reply(
    status: int, detail: str, errors: list[FieldError] | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    document = ProblemDocument(
        title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or []
    )
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse(document.model_dump(), status, {**challenge, **(headers or {})}, MEDIA_TYPE)


def _outage(cause: str) -> JSONResponse:
    log.warning("request refused", error=cause)
    return reply(503, cause, headers={"Retry-After": "2"})


def _field_error(error: Mapping[str, Any]) -> FieldError:
    source, *path = error["loc"]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        message = "Unknown field; /docs lists those allowed"
    elif error["type"] not in ("missing", "value_error"):
        message += f", not {quoted(error['input'])}"
    return FieldError(field=".".join(map(str, path)) or source, message=message)


def install(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    def _problem(_: Request, error: Problem) -> JSONResponse:
        errors = [FieldError(field=error.field, message=error.cause)] if error.field else []
        return reply(error.status, str(error), errors)

    @app.exception_handler(RequestValidationError)
    def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        errors = [_field_error(each) for each in error.errors()[:MOST_ERRORS]]
        return reply(422, "; ".join(f"{each.field}: {each.message}" for each in errors), errors)

    @app.exception_handler(HTTPException)
    def _http(_: Request, error: HTTPException) -> JSONResponse:
        return reply(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(files.StorageError)
    def _storage(_: Request, error: Exception) -> JSONResponse:
        return _outage(str(error))

    def _database(_: Request, error: Exception) -> JSONResponse:
        return _outage(describe(error))

    for outage in OUTAGES:
        app.add_exception_handler(outage, _database)

    @app.exception_handler(Exception)
    def _unexpected(_: Request, __: Exception) -> JSONResponse:
        try:
            files.check()
        except files.StorageError as error:
            return _outage(str(error))
        return reply(500, "The service failed. Its log has the cause.")

    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        schema = ProblemDocument.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {"ProblemDocument": schema}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
