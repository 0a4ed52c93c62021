"""The service's half of Neatwork, which need not be installed beside the client.

It runs only in processes of its own: its packages are named `app` and `workers`, as a caller's often are.
"""

import platform
import sys
from importlib.metadata import distributions

from neatwork.errors import Unavailable


def is_complete() -> bool:
    return any(True for _ in distributions(name="neatwork"))


def check_system() -> None:
    """A service needs POSIX's signals, process groups and file modes."""
    if platform.system() == "Windows":
        raise Unavailable(
            "The service does not run on Windows itself. Use WSL: run `wsl --install`, and install Neatwork "
            "there. Or set NEATWORK_URL to a service that runs elsewhere."
        )


def command(module: str, purpose: str, alternative: str) -> list[str]:
    """How to run one of its modules."""
    if not is_complete():
        raise Unavailable(
            f"{purpose} needs all of Neatwork, and only its client is installed. {alternative}, "
            "or uninstall neatwork-client and run `pip install .` in Neatwork's folder."
        )
    # -P keeps the working folder, which may have an `app` of its own, off the import path.
    return [sys.executable, "-P", "-m", module]
