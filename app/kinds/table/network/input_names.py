"""Names for a model's inputs."""

import keyword
import re
import unicodedata
from itertools import chain, count

VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")


def input_names(column_names: list[str]) -> list[str]:
    """Names that Keras, SavedModel and ONNX all accept. A column keeps its own where it is one."""
    # A SavedModel's inputs become Python parameters beside `self`, with underscores for dots and hyphens.
    taken, names = {"self", *keyword.kwlist}, {}
    for name in sorted(column_names, key=lambda name: (not VALID_NAME.fullmatch(name), _plain(name) != name)):
        plain = unused(_plain(name), taken)
        names[name] = name if VALID_NAME.fullmatch(name) and plain == _plain(name) else plain
        taken.add(plain)
    return [names[name] for name in column_names]


def _plain(name: str) -> str:
    if not VALID_NAME.fullmatch(name):
        letters = (each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
        name = "_".join(re.findall(r"[A-Za-z0-9]+", "".join(letters)))
    return re.sub(r"[.-]", "_", name) if name[:1].isalpha() else f"column_{name}".rstrip("_")


def unused(name: str, taken: set[str]) -> str:
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)
