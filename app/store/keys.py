"""API keys. Only their digests are stored."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.settings import settings
from app.store.database import Now, reading
from app.store.tables import ApiKey

OPERATOR = "operator"


@dataclass(frozen=True)
class Caller:
    owner: str
    read_only: bool = False
    key_id: str | None = None
    by_operator: bool = False
    """It has the operator's key, or one that came from it."""


THE_OPERATOR = Caller(OPERATOR, by_operator=True)


def digest(key: str) -> str:
    """Keys are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def _operators_digest(key: str) -> str:
    """For a key that came from the operator's. Once that is replaced, nothing has this digest."""
    return hmac.new(digest(settings().operator_key()).encode(), digest(key).encode(), "sha256").hexdigest()


def _new() -> str:
    return f"nw_{secrets.token_urlsafe(32)}"


def issue(session: Session, name: str, owner: str, kind: str) -> str:
    """A new key. Those of kind `full` and `read_only` open the API."""
    session.add(ApiKey(name=name, owner=owner, kind=kind, digest=digest(key := _new())))
    return key


def derive(session: Session, parent: Caller, name: str, kind: str, expires_at: float) -> str:
    """A new key that ends when the caller's is revoked or replaced, or else at that time."""
    key = _new()
    stored = _operators_digest(key) if parent.by_operator else digest(key)
    row = ApiKey(name=name, owner=parent.owner, kind=kind, digest=stored, expires_at=expires_at)
    row.parent_id = parent.key_id
    session.add(row)
    return key


def matches(key: str) -> ColumnElement[bool]:
    return ApiKey.digest.in_([digest(key), _operators_digest(key)])


def named(session: Session) -> Sequence[ApiKey]:
    """Those made by `neatwork keys`. The others, for signing in, expire."""
    return session.scalars(select(ApiKey).where(ApiKey.expires_at.is_(None)).order_by(ApiKey.name)).all()


def caller(key: str) -> Caller | None:
    if secrets.compare_digest(digest(key), digest(settings().operator_key())):
        return THE_OPERATOR
    valid = (
        ApiKey.expires_at.is_(None) | (ApiKey.expires_at > Now()),
        ApiKey.kind.in_(("full", "read_only")),
    )
    with reading() as session:
        row = session.scalar(select(ApiKey).where(matches(key), *valid))
    return Caller(row.owner, row.kind == "read_only", row.id, row.digest != digest(key)) if row else None
