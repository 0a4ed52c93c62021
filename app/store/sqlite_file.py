"""What embedded mode needs of SQLite, and of the disk under it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import psutil

from app.errors import Unavailable
from neatwork.paths import create_private, make_private

OLDEST_SQLITE = (3, 35)
"""It brought RETURNING."""
NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "lustre", "gpfs", "beegfs", "ceph"),
    *("fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse"),
}


def prepare(path: Path) -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Unavailable(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Neatwork needs 3.35 or later. "
            "Use a Python from uv or conda, which bring a newer one, "
            "or set NEATWORK_DATABASE_URL to PostgreSQL."
        )
    if (kind := _file_system(path)) in NETWORK_FILE_SYSTEMS:
        raise Unavailable(
            f"{path.parent} is on a network file system ({kind}), where SQLite's write-ahead log can corrupt "
            "the database. Move the folder to a local disk and name it in NEATWORK_HOME, "
            "or set NEATWORK_DATABASE_URL to PostgreSQL."
        )
    # SQLite gives its other files the mode of this one. If it cannot be made, SQLite says why.
    with suppress(OSError):
        create_private(path)
        for suffix in ("", "-wal", "-shm"):
            make_private(Path(f"{path}{suffix}"))


def _file_system(path: Path) -> str | None:
    """Of two mounts on one folder, the later one counts."""
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((kinds[folder] for folder in path.parents if folder in kinds), None)
