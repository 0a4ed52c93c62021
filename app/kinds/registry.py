"""Finding a kind by its name."""

from collections.abc import Iterable
from importlib import import_module

from app.kind_names import KIND_NAMES
from app.kinds.base import Kind


def kind_named(name: str) -> Kind:
    found: Kind = import_module(f"app.kinds.{name}.kind").KIND
    return found


def all_have_edges(names: Iterable[str]) -> bool:
    return all(name in KIND_NAMES and kind_named(name).has_edges for name in names)
