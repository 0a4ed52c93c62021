"""What every route under /v1 checks before it reads a body: the key, and the body's size and form."""

import math
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response, Security, params
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.types import Message

from app.api.problems import documented
from app.errors import Forbidden, Invalid, Unauthorized
from app.kinds.apart import temporary_folder_in_use
from app.settings import settings
from app.store import keys

LONG_BODY_BYTES = 2**16
_bearer = HTTPBearer(auto_error=False)


class GuardedRoute(APIRoute):
    """FastAPI reads the body before it runs dependencies, so these checks cannot be dependencies."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handler: Callable[[Request], Awaitable[Response]] = super().get_route_handler()
        takes_files = self.body_field and isinstance(self.body_field.field_info, params.Form)

        async def guarded(request: Request) -> Response:
            request.state.caller = await _authenticate(request)
            if takes_files:
                return await _spooling(handler, _limited(request, settings().max_upload_bytes))
            request = _limited(request, settings().max_json_bytes)
            body, strict = await request.body(), not request.url.path.endswith("/tell")
            if len(body) > LONG_BODY_BYTES:  # It would hold up every other request.
                await run_in_threadpool(_check_json, body, strict=strict)
            elif body:
                _check_json(body, strict=strict)
            return await handler(request)

        return guarded


async def _spooling(handler: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    """FastAPI answers 400 for whatever goes wrong while it receives a form, even a full disk."""
    try:
        return await handler(request)
    except HTTPException as error:
        if not isinstance(error.__cause__, OSError):
            raise
        with temporary_folder_in_use():
            raise error.__cause__ from None


async def _authenticate(request: Request) -> keys.Caller:
    credentials = await _bearer(request)
    if credentials is None:
        raise Unauthorized("Send an API key as 'Authorization: Bearer KEY'.")
    if (caller := await run_in_threadpool(keys.caller, credentials.credentials)) is None:
        raise Unauthorized("The API key is unknown or revoked.")
    if caller.read_only and request.method != "GET":
        raise Forbidden("This key is read-only.")
    return caller


def _limited(request: Request, limit: int) -> Request:
    refusal = HTTPException(413, f"The body is larger than the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > limit:
            raise refusal
        return message

    return Request(request.scope, receive)


def _check_json(body: bytes, *, strict: bool) -> None:
    """A fitness that has diverged is news, and Python writes it as a bare NaN."""
    try:
        level = [from_json(body, allow_inf_nan=not strict)]
    except ValueError as error:
        raise Invalid(f"Not strict JSON, which has no NaN or Infinity: {error}.", "body") from error
    for _ in range(settings().max_json_depth + 1):
        if strict and any(isinstance(value, float) and not math.isfinite(value) for value in level):
            raise Invalid("A number is too large for a float.", "body")
        nested = (
            value.values() if isinstance(value, dict) else value
            for value in level
            if isinstance(value, dict | list)
        )
        if not (level := [item for items in nested for item in items]):
            return
    raise Invalid(f"The JSON is nested deeper than the limit of {settings().max_json_depth}.", "body")


def v1_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Security(_bearer)],
        responses=documented(400, 401, 403, 404, 409, 413, 422, 503),
    )


async def _owner(request: Request) -> str:
    caller: keys.Caller = request.state.caller
    return caller.owner


Owner = Annotated[str, Depends(_owner)]
