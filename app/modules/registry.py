"""Finding module types by name."""

from collections.abc import Mapping

from app.errors import unknown
from app.evolution.genes import Params
from app.modules import plugins, stacks
from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN
from app.modules.containment import contained


def installed() -> dict[str, type[ModuleType]]:
    """Every type whose code is on this machine. This runs users' code, so the API never calls it."""
    return BUILT_IN | plugins.discover()


def find(name: str, definition: Params | None = None) -> type[ModuleType]:
    if definition is not None:
        return stacks.define(name, definition, "definition")
    if name not in (types := installed()):
        raise unknown("module type on this worker", name, types)
    return types[name]


def configured(configs: Mapping[str, Params], definitions: Mapping[str, Params]) -> dict[str, ModuleType]:
    """A job's types with their configs. `definitions` are those that its request defined in JSON."""
    types = {name: find(name, definitions.get(name)) for name in configs}
    return {
        name: (found if name in BUILT_IN or name in definitions else contained(found))(configs[name])
        for name, found in types.items()
    }
