"""Exit codes. docs/cli.md lists them."""

from enum import IntEnum

from neatwork import errors


class Exit(IntEnum):
    FAILED = 1
    INVALID = 2
    NOT_FOUND = 3
    CONFLICT = 4
    DENIED = 5
    UNAVAILABLE = 6
    CANCELLED = 7
    INTERRUPTED = 130


_CODES: dict[type[errors.NeatworkError], Exit] = {
    errors.InvalidInput: Exit.INVALID,
    errors.NotFound: Exit.NOT_FOUND,
    errors.Conflict: Exit.CONFLICT,
    errors.AccessDenied: Exit.DENIED,
    errors.Unavailable: Exit.UNAVAILABLE,
}


def code_for(error: errors.NeatworkError) -> Exit:
    return _CODES.get(errors.class_for(error.status), Exit.FAILED)
