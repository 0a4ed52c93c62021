"""Which names in storage are ours. The folder or bucket may be a user's own, with other things in it."""

import re
from collections.abc import Iterable

from app.datasets.builtin import PROFILES
from app.modules.published import CATALOG

ID = re.compile(r"[0-9a-f]{21}")


def is_ours(key: str) -> bool:
    """Whether it lies in the folder of a job, a data set or a pretrained network."""
    _, name, *rest = (*key.split("/"), "")
    return is_our_folder(name, rest[:1])


def is_our_folder(name: str, contents: Iterable[str]) -> bool:
    """A user's own folder may well have a built-in data set's name, so there the contents decide."""
    if name in PROFILES:
        return set(contents) <= {"features", "roles"}
    return bool(ID.fullmatch(name)) or name in CATALOG
