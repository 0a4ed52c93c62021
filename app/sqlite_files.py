"""What the SQLite database and the SQLite broker share."""

import sqlite3

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

# Switching to WAL fails at once, whatever the timeout, when processes open a new file together.
patient_open = retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    wait=wait_random(0, 0.1),
    stop=stop_after_delay(2),
    reraise=True,
)
