"""API keys. Only their digests are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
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


def digest(key: str) -> str:
    """Keys are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def issue(session: Session, name: str, owner: str, kind: str, expires_at: float | None = None) -> str:
    """A new key. Those of kind `full` and `read_only` open the API."""
    key = f"nw_{secrets.token_urlsafe(32)}"
    session.add(ApiKey(name=name, owner=owner, kind=kind, digest=digest(key), expires_at=expires_at))
    return key


def named(session: Session) -> Sequence[ApiKey]:
    """Those made by `neatwork keys`. The others, for signing in, expire."""
    return session.scalars(select(ApiKey).where(ApiKey.expires_at.is_(None)).order_by(ApiKey.name)).all()


def caller(key: str) -> Caller | None:
    if secrets.compare_digest(digest(key), digest(settings().operator_key())):
        return Caller(OPERATOR)
    valid = (
        ApiKey.expires_at.is_(None) | (ApiKey.expires_at > Now()),
        ApiKey.kind.in_(("full", "read_only")),
    )
    with reading() as session:
        row = session.scalar(select(ApiKey).where(ApiKey.digest == digest(key), *valid))
    return Caller(row.owner, row.kind == "read_only", row.id) if row else None
