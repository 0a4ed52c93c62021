"""Calling the HTTP API. Its errors become `Problem`s, and a brief outage is waited out."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import httpx
import tenacity

from app.cli.client.embedded import Embedded
from app.cli.client.remote import Remote
from app.cli.client.replies import Json
from app.cli.client.terminal import tell
from app.errors import NotFound, Problem, Unavailable, quoted

T = TypeVar("T")
ID = re.compile("[0-9a-f]{21}")
OUTAGE_SECONDS = 120
PAGE_SIZE = 100
QUICK = httpx.Timeout(20, connect=10)
PATIENT = httpx.Timeout(900, connect=10)
"""For replies that wait for work: reading an upload, exporting a model, predicting."""


class Outage(Unavailable):
    """The same request may succeed shortly."""


class Api:
    def __init__(self, service: Remote | Embedded) -> None:
        self.service = service
        self._answered = False
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {service.key()}"},
            timeout=QUICK,
            trust_env=not service.local,  # A proxy must not see the key to this machine's service.
        )

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, receive: Callable[[httpx.Response], T], **options: Any) -> T:
        """One attempt. `receive` reads the body of a successful reply."""
        request = self._http.build_request(method, self.service.url() + path, **options)
        try:
            with closing(self._http.send(request, stream=True)) as reply:
                self._answered = True
                if not reply.is_success:
                    raise _problem(reply)
                return receive(reply)
        except httpx.TransportError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            place = request.url.netloc.decode()
            raise Outage(
                f"No answer from the service at {place}: {cause}. {self.service.advice()}"
            ) from error

    def once(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        if body is not None:
            headers = {"Content-Type": "application/json"} | options.get("headers", {})
            options |= {"content": json.dumps(body, separators=(",", ":")), "headers": headers}
        return self.send(method, path, _document, **options)

    def persist(self, attempt: Callable[[], T]) -> T:
        """Repeat through an outage."""
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, Outage) and self.expected),
            stop=tenacity.stop_after_delay(OUTAGE_SECONDS),
            wait=tenacity.wait_exponential(0.25, max=2),
            before_sleep=_report_outage,
            reraise=True,
        )(attempt)

    @property
    def expected(self) -> bool:
        """Whether to wait for the service. One that has never answered is more likely a wrong address."""
        return self._answered or isinstance(self.service, Embedded)

    def call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        """For requests that are safe to repeat."""
        return self.persist(partial(self.once, method, path, body, **options))

    def items(self, path: str, **filters: str) -> Iterator[Json]:
        params: Json = {"limit": PAGE_SIZE, **filters}
        while True:
            page = self.call("GET", path, params=params)
            yield from page["items"]
            if not page["next"]:
                return
            params["cursor"] = page["next"]

    def job(self, job_id: str) -> Json:
        if ID.fullmatch(job_id):
            return self.call("GET", f"/v1/jobs/{job_id}")
        if job_id != "last":
            raise NotFound(f"{quoted(job_id)} is not a job. Give an id from `neatwork jobs`, or 'last'.")
        newest: list[Json] = self.call("GET", "/v1/jobs", params={"limit": 1})["items"]
        if not newest:
            raise NotFound("There are no jobs yet. Start one with `neatwork run`.")
        return newest[0]

    def dataset(self, dataset_id: str) -> Json:
        if not ID.fullmatch(dataset_id):
            raise NotFound(f"{quoted(dataset_id)} is not an upload. Give an id from `neatwork datasets`.")
        return self.call("GET", f"/v1/datasets/{dataset_id}")


def _document(reply: httpx.Response) -> Json:
    try:
        document: Json = json.loads(reply.read() or "{}")
    except ValueError as error:
        raise Unavailable(f"The reply from {reply.url.host} is not JSON. Check NEATWORK_URL.") from error
    return document


def _problem(reply: httpx.Response) -> Problem:
    reply.read()
    field = None
    if reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        detail, field = _explained(reply.json())
    else:
        detail = f"{reply.url.host} answered {reply.status_code} {reply.reason_phrase}."
    if reply.status_code == 401 or reply.is_redirect:
        detail += " Check NEATWORK_URL and NEATWORK_API_KEY."
    problem = Outage(detail) if reply.status_code in (502, 503, 504) else Problem(detail, field)
    problem.status = reply.status_code
    return problem


def _explained(document: Json) -> tuple[str, str | None]:
    """The cause, and the field if there is just one."""
    errors = document.get("errors", [])
    if len(errors) == 1:
        return errors[0]["message"], errors[0]["field"]
    lines = [f"\n  {error['field']}: {error['message']}" for error in errors]
    return f"{len(errors)} settings are wrong:{''.join(lines)}" if errors else document["detail"], None


def _report_outage(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 3 and state.outcome:
        tell(f"{state.outcome.exception()} Trying again for up to {OUTAGE_SECONDS} s.", "yellow")
