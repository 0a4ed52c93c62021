"""`neatwork`, ended when its standard input closes: a pipe closes however its parent dies."""

import os
import signal
import threading
import time

from app.cli.main import main
from neatwork.connection.embedded import SECONDS_TO_STOP


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    main()
