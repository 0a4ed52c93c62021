"""Loading users' module classes. Their names come from the operator, never from a request."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import structlog

from app.modules.base import ModuleType
from app.modules.builtin import BUILT_IN
from app.modules.declaration import complete
from app.modules.values import as_json
from app.settings import settings

ENTRY_POINTS = "neatwork.module_types"
log = structlog.get_logger(__name__)


@cache
def discover() -> dict[str, type[ModuleType]]:
    """The types of the entry points and of NEATWORK_MODULE_TYPES. A broken one is logged and left out."""
    paths = [path.strip() for path in settings().module_types.split(",") if path.strip()]
    loaders: dict[str, Callable[[], Any]] = {
        point.value: point.load for point in entry_points(group=ENTRY_POINTS)
    }
    found: dict[str, type[ModuleType]] = {}
    for source, loader in (loaders | {path: partial(resolve, path) for path in paths}).items():
        try:
            for module_type in types_in(loader()):
                if module_type.name in BUILT_IN | found:
                    log.error("module type not loaded", source=source, name_taken=module_type.name)
                else:
                    found[module_type.name] = module_type
        except (Exception, SystemExit):
            log.exception("module type not loaded", source=source)
    return found


def resolve(path: str) -> Any:
    """`package.module` or `file.py`, either with an optional `:Class`."""
    file, suffix, name = path.rpartition(".py")
    if not suffix or name[:1] not in ("", ":"):
        return resolve_name(path)
    spec = spec_from_file_location(f"neatwork_plugin_{Path(file).name}", Path(file + suffix).expanduser())
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name[1:]) if name else module


def types_in(source: Any) -> list[type[ModuleType]]:
    """The type of a class, or of each class that a Python module defines."""
    classes = [source]
    if inspect.ismodule(source):
        own = [each for _, each in inspect.getmembers(source, _is_type) if each.__module__ == source.__name__]
        classes = [each for each in own if not _is_base_of_another(each, own)]
    if not classes or not all(map(_is_type, classes)):
        raise TypeError(f"{source!r} gives no subclass of ModuleType or CoDeepNEATModuleBase")
    types = [each if issubclass(each, ModuleType) else each.as_module_type() for each in classes]
    for module_type in types:
        description = module_type.describe()
        complete(description.genes or {}, {}, f"{description.name}.genes")
        as_json(description.model_dump(mode="json"))
    return types


def origin(module_type: type[ModuleType]) -> str:
    """What tells one class, loaded twice, from two of one name."""
    written = getattr(module_type, "source", module_type)
    written = written if inspect.isclass(written) else module_type
    return f"{Path(inspect.getfile(written)).resolve()}:{written.__qualname__}"


def _is_type(candidate: Any) -> bool:
    """A class written to another interface offers `as_module_type`, so that its adapter stays out of here."""
    return inspect.isclass(candidate) and (
        issubclass(candidate, ModuleType) or hasattr(candidate, "as_module_type")
    )


def _is_base_of_another(candidate: type, classes: list[type]) -> bool:
    unfinished = (
        not hasattr(candidate, "genes")
        if issubclass(candidate, ModuleType)
        else inspect.isabstract(candidate)
    )
    return unfinished and any(other is not candidate and issubclass(other, candidate) for other in classes)
