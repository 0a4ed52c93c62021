"""Signing a browser in. It trades a one-time token or an API key for a key that expires."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Response, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.api.problems import documented
from app.errors import Unauthorized
from app.store import keys
from app.store.database import changed, now, writing
from app.store.tables import ApiKey

router = APIRouter(tags=["sign-in"], responses=documented(401, 503))

TOKEN_SECONDS = 3600
SESSION_SECONDS = 24 * 3600
TOKEN_KIND = "sign_in"
SESSION_NAME = "dashboard session"


class SignedIn(BaseModel):
    key: str
    owner: str
    read_only: bool
    expires_at: datetime


def link(base_url: str) -> str:
    """The token is in the fragment, which browsers send to no server."""
    with writing() as session:
        expires_at = now(session) + TOKEN_SECONDS
        token = keys.derive(session, keys.THE_OPERATOR, "sign-in link", TOKEN_KIND, expires_at)
    return f"{base_url.rstrip('/')}/#token={token}"


async def _secret(
    credentials: Annotated[HTTPAuthorizationCredentials | None, Security(HTTPBearer(auto_error=False))],
) -> str:
    if credentials is None:
        raise Unauthorized("Send an API key as 'Authorization: Bearer KEY'.")
    return credentials.credentials


Secret = Annotated[str, Depends(_secret)]


@router.post("/sign-in")
def sign_in(secret: Secret, response: Response) -> SignedIn:
    """Trade the bearer, a link's token or an API key, for a key with the same rights that lasts a day."""
    caller = keys.caller(secret)
    with writing() as session:
        moment = now(session)
        caller = caller or _redeem(session, secret, moment)
        session.execute(delete(ApiKey).where(ApiKey.name == SESSION_NAME, ApiKey.expires_at < moment))
        parent = session.get(ApiKey, caller.key_id) if caller.key_id else None
        # A session must not outlive the key that it came from, or it could renew itself for ever.
        expires_at = min(moment + SESSION_SECONDS, (parent and parent.expires_at) or float("inf"))
        kind = "read_only" if caller.read_only else "full"
        key = keys.derive(session, caller, SESSION_NAME, kind, expires_at)
    response.headers["Cache-Control"] = "no-store"
    return SignedIn(key=key, owner=caller.owner, read_only=caller.read_only, expires_at=expires_at)


def _redeem(session: Session, token: str, moment: float) -> keys.Caller:
    unused = (keys.matches(token), ApiKey.kind == TOKEN_KIND, ApiKey.expires_at > moment)
    if not changed(session, delete(ApiKey).where(*unused)):
        raise Unauthorized("The key is unknown or revoked, or the link is used up or has expired.")
    return keys.THE_OPERATOR


@router.delete("/sign-in", status_code=204)
def sign_out(secret: Secret) -> None:
    """Revoke the bearer, if it is a key that signing in made."""
    if keys.caller(secret) is None:
        raise Unauthorized("The key is unknown, revoked or expired.")
    made_here = (ApiKey.name == SESSION_NAME, ApiKey.expires_at.is_not(None))
    with writing() as session:
        session.execute(delete(ApiKey).where(keys.matches(secret), *made_here))
