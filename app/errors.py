"""Errors that users can act on. The API turns them into RFC 9457 problem documents."""

from collections.abc import Iterable
from difflib import get_close_matches

from neatwork.errors import NeatworkError
from neatwork.words import quoted as quoted


class Problem(NeatworkError):
    pass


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


def unknown(what: str, name: str, allowed: Iterable[str], field: str | None = None) -> Invalid:
    names = list(allowed)
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name[:100], names, n=1))
    return Invalid(
        f"{quoted(name)} is not a known {what}.{hint} Allowed: {', '.join(names) or 'none'}.", field
    )
