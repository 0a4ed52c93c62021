"""The service at a given address."""

import ipaddress
from collections.abc import Collection

import httpx

from neatwork.errors import AccessDenied, InvalidInput
from neatwork.settings import ClientSettings
from neatwork.words import quoted


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Remote:
    temporary = False
    training_slots = 1
    """How many to wait for. A remote service does not say how many are yet to come."""

    def __init__(self, url: str, own: ClientSettings) -> None:
        self._settings = own
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidInput(f"{error}.", "NEATWORK_URL") from error
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InvalidInput(
                f"{quoted(url)} is not an address such as http://127.0.0.1:8000.", "NEATWORK_URL"
            )
        self.local = is_loopback(self._url.host)

    def url(self) -> str:
        return str(self._url).rstrip("/")

    def key(self) -> str:
        """The home folder's key opens this machine's service, so it never leaves the machine."""
        own = self._settings
        if own.api_key or (self.local and (own.home / "api_key").exists()):
            return own.operator_key()
        raise AccessDenied(f"Set NEATWORK_API_KEY to a key for the service at {self._url.netloc.decode()}.")

    def require(self, queues: Collection[str]) -> None:
        """Its workers are its operator's business."""

    def advice(self) -> str:
        return "Start it with `neatwork serve`, or unset NEATWORK_URL to use an embedded service."

    def close(self) -> None:
        """It stays."""
