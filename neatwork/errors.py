"""What the client raises, and warns of."""


class NeatworkError(Exception):
    """The base of Neatwork's errors.

    `cause` says what is wrong, `field` which argument or setting (or None), and `status` is the HTTP status.
    """

    status = 500

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field


class InvalidInput(NeatworkError, ValueError):
    """The data, an argument or a setting is wrong, or too large."""

    status = 422


class AccessDenied(NeatworkError):
    """The API key is missing or wrong, or may only read."""

    status = 401


class NotFound(NeatworkError):
    """There is no such job, model or data set."""

    status = 404


class Conflict(NeatworkError):
    """Not possible in the job's present state, such as a download before there is a model."""

    status = 409


class Unavailable(NeatworkError):
    """The service is out of reach or too busy, or this needs more than the client to be installed."""

    status = 503


class JobFailed(NeatworkError):
    """A job ended without a result. The message has its id and the cause."""


class InputWarning(UserWarning):
    """Some values to predict are unlike those that the model learnt from. They still got an answer."""


_STATUSES = {
    InvalidInput: (400, 413, 415, 422),
    AccessDenied: (401, 403),
    NotFound: (404,),
    Conflict: (409,),
    Unavailable: (429, 502, 503, 504),
}


def class_for(status: int) -> type[NeatworkError]:
    return next((error for error, statuses in _STATUSES.items() if status in statuses), NeatworkError)


def error_for(status: int, cause: str, field: str | None = None) -> NeatworkError:
    error = class_for(status)(cause, field)
    error.status = status
    return error
