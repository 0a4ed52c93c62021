"""Finding module types by name."""

from collections.abc import Mapping

from app.errors import unknown
from app.evolution.genes import Params
from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN


def installed() -> dict[str, type[ModuleType]]:
    """Every type whose code is on this machine. Only workers call this."""
    return BUILT_IN


def configured(configs: Mapping[str, Params], definitions: Mapping[str, Params]) -> dict[str, ModuleType]:
    """Each named type with its config. `definitions` are the types that a request defined in JSON."""
    types = installed()
    for name in configs.keys() - types.keys():
        raise unknown("module type on this worker", name, types)
    return {name: types[name](config) for name, config in configs.items()}
