"""Calling the HTTP API. Its errors become ours, and a brief outage is waited out."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import httpx
import tenacity

from neatwork.connection.embedded import Embedded
from neatwork.connection.remote import Remote
from neatwork.errors import InvalidInput, NeatworkError, Unavailable, error_for
from neatwork.progress import Display, display_for
from neatwork.replies import Json, given
from neatwork.settings import ClientSettings

T = TypeVar("T")
ID = re.compile("[0-9a-f]{21}")
OUTAGE_SECONDS = 120
PAGE_SIZE = 100
QUICK = httpx.Timeout(20, connect=10)
PATIENT = httpx.Timeout(900, connect=10)
"""For replies that wait for work: reading an upload, exporting a model, predicting."""


class _Outage(Unavailable):
    """The same request may succeed shortly."""


def is_outage(error: BaseException) -> bool:
    return isinstance(error, _Outage)


class Api:
    """It connects on first use, so that what holds one can be unpickled where there is no service."""

    def __init__(
        self, url: str | None, key: str | None, workers: int | None = None, progress: bool | None = None
    ) -> None:
        self.url, self._key, self._workers, self._progress = url, key, workers, progress
        self._answered = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the key: pickles get passed around."""
        return Api, (self.url, None, self._workers, self._progress)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @cached_property
    def display(self) -> Display:
        return display_for(self._progress)

    @cached_property
    def service(self) -> Remote | Embedded:
        own = ClientSettings.read(**given(url=self.url, api_key=self._key))
        self.url = own.url
        return Remote(own.url, own) if own.url else Embedded(own, self._workers)

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(
            headers={"Authorization": f"Bearer {self.service.key()}"},
            timeout=QUICK,
            trust_env=not self.service.local,  # A proxy must not see the key to this machine's service.
        )

    def close(self) -> None:
        """A later request connects again."""
        for name in ("_http", "service"):
            if opened := vars(self).pop(name, None):
                opened.close()

    def send(self, method: str, path: str, receive: Callable[[httpx.Response], T], **options: Any) -> T:
        """One attempt. `receive` reads the body of a successful reply."""
        request = self._http.build_request(method, self.service.url() + path, **options)
        try:
            with closing(self._http.send(request, stream=True)) as reply:
                self._answered = True
                if not reply.is_success:
                    raise _error(reply)
                return receive(reply)
        except httpx.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            place = request.url.netloc.decode()
            raise _Outage(
                f"No answer from the service at {place}: {cause}. {self.service.advice()}"
            ) from error

    def once(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        if body is not None:
            headers = {"Content-Type": "application/json"} | options.get("headers", {})
            options |= {"content": encoded(body), "headers": headers}
        return self.send(method, path, _document, **options)

    def persist(self, attempt: Callable[[], T]) -> T:
        """Repeat through an outage."""
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: is_outage(error) and self.expected),
            stop=tenacity.stop_after_delay(OUTAGE_SECONDS),
            wait=tenacity.wait_exponential(0.25, max=2),
            before_sleep=self._report_outage,
            reraise=True,
        )(attempt)

    @property
    def expected(self) -> bool:
        """Whether to wait for the service. One that has never answered is more likely a wrong address."""
        return self._answered or isinstance(self.service, Embedded)

    def call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        """For requests that are safe to repeat."""
        return self.persist(partial(self.once, method, path, body, **options))

    def items(self, path: str, **filters: Any) -> Iterator[Json]:
        params: Json = {"limit": PAGE_SIZE, **filters}
        while True:
            page = self.call("GET", path, params=params)
            yield from page["items"]
            if not page["next"]:
                return
            params["cursor"] = page["next"]

    def _report_outage(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 3 and state.outcome:
            self.display.warn(f"{state.outcome.exception()} Trying again for up to {OUTAGE_SECONDS} s.")


def encoded(body: Any) -> str:
    try:
        return json.dumps(body, separators=(",", ":"), default=_plain_value)
    except TypeError as error:
        raise InvalidInput(f"{error}.") from error


def _plain_value(value: Any) -> Any:
    """NumPy's numbers and arrays, as a grid search or a simulator gives them."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} cannot be sent to the service")
    return value.tolist()


def _document(reply: httpx.Response) -> Json:
    try:
        document: Json = json.loads(reply.read() or "{}")
    except ValueError as error:
        raise Unavailable(f"The reply from {reply.url.host} is not JSON. Check NEATWORK_URL.") from error
    return document


def _error(reply: httpx.Response) -> NeatworkError:
    reply.read()
    field = None
    if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        detail, field = _explained(reply.json())
    else:
        detail = f"{reply.url.host} answered {reply.status_code} {reply.reason_phrase}."
    if reply.status_code == 401 or reply.is_redirect:
        detail += " Check NEATWORK_URL and NEATWORK_API_KEY."
    return (
        _Outage(detail)
        if reply.status_code in (502, 503, 504)
        else error_for(reply.status_code, detail, field)
    )


def _explained(document: Json) -> tuple[str, str | None]:
    """The cause, and the field if there is just one."""
    errors = document.get("errors", [])
    if len(errors) == 1:
        return errors[0]["message"], errors[0]["field"]
    lines = [f"\n  {error['field']}: {error['message']}" for error in errors]
    return f"{len(errors)} settings are wrong:{''.join(lines)}" if errors else document["detail"], None
