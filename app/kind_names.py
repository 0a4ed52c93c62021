"""The kinds of data. Each is the folder of that name in app/kinds."""

from typing import Literal, get_args

KindName = Literal["table", "vector", "image", "sequence", "graph"]
KIND_NAMES: tuple[KindName, ...] = get_args(KindName)
