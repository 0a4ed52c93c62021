"""Errors that users can act on. The API turns them into RFC 9457 problem documents."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class Problem(Exception):
    status = 500

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class TooMany(Problem):
    status = 429


class Unavailable(Problem):
    status = 503


def quoted(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 120 else text[:119] + "…"


def unknown(what: str, name: str, allowed: Iterable[str], field: str | None = None) -> Invalid:
    names = list(allowed)
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name[:100], names, n=1))
    return Invalid(
        f"{quoted(name)} is not a known {what}.{hint} Allowed: {', '.join(names) or 'none'}.", field
    )
