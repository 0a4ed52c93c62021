"""Which names in storage are ours. The folder or bucket may be a user's own, with other things in it."""

import re

from app.datasets.builtin import PROFILES
from app.modules.published import CATALOG

ID = re.compile(r"[0-9a-f]{21}")


def is_ours(key: str) -> bool:
    """Whether it lies in the folder of a job, a data set or a pretrained network."""
    _, name, *rest = (*key.split("/"), "")
    return (
        bool(ID.fullmatch(name)) or name in CATALOG or (name in PROFILES and rest[0] in ("features", "roles"))
    )
