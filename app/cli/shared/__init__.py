"""What the commands that use the Python client share: options, and saying things in a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neatwork import Client


def connect(workers: int | None = None) -> "Client":
    from app.settings import settings
    from neatwork import Client

    settings()  # A wrong variable is named here, and not in the log of a service that does not start.
    return Client(workers=workers, progress=True)
