"""Exit codes. docs/cli.md lists them."""

from enum import IntEnum

from app.errors import Problem


class Exit(IntEnum):
    FAILED = 1
    INVALID = 2
    NOT_FOUND = 3
    CONFLICT = 4
    DENIED = 5
    UNAVAILABLE = 6
    CANCELLED = 7
    INTERRUPTED = 130


_STATUSES = {
    Exit.INVALID: (400, 413, 415, 422),
    Exit.NOT_FOUND: (404,),
    Exit.CONFLICT: (409,),
    Exit.DENIED: (401, 403),
    Exit.UNAVAILABLE: (429, 502, 503, 504),
}


def code_for(problem: Problem) -> Exit:
    return next((code for code, statuses in _STATUSES.items() if problem.status in statuses), Exit.FAILED)
