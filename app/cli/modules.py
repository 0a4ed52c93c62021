"""`neatwork modules`: module types on this machine. It needs no service."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import Invalid, Problem, quoted, unknown

if TYPE_CHECKING:
    from app.evolution.genes import Params
    from app.modules.base import ModuleType, Shape

commands = typer.Typer()
group = typer.Typer(help="List and check module types.", no_args_is_help=True)
commands.add_typer(group, name="modules")


@group.command("list")
def list_types() -> None:
    """The built-in types, and the plug-ins that a worker on this machine would load."""
    from app.modules import registry

    for name, module_type in registry.installed().items():
        print(f"{name:<24} {module_type.describe().description}")


@group.command()
def check(
    source: Annotated[
        str,
        typer.Argument(
            help="A type's name, file.py[:Class], package.module[:Class], or a JSON file with module_types."
        ),
    ],
    config: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A job's settings in JSON, or a TFNE .cfg file."),
    ] = None,
    input_shape: Annotated[str | None, typer.Option(help="Without the batch axis, such as 28,28,1.")] = None,
) -> None:
    """Try a module type as a job would, and say what is wrong. Exits with 1 if anything is."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    from app.cli.inspection import Inspection
    from app.modules import plugins, registry

    # Before the source is loaded, which may replace an installed file of the same name in sys.modules.
    owners = {name: plugins.origin(each) for name, each in registry.installed().items()}
    shape, types = _shape(input_shape), _types(source)
    config = config or (Path(source) if source.endswith(".json") else None)
    verdicts = []
    for module_type in types:
        print(module_type.name)
        if not source.endswith(".json"):
            own = plugins.origin(module_type)
            if (owner := owners.setdefault(module_type.name, own)) != own:
                print(f"  {'failed':<7}{'name':<14}It is taken by {owner}, so workers leave this type out.")
                verdicts.append("failed")
        for finding in Inspection(module_type(_domains(module_type, types, config)), shape).findings():
            print(f"  {finding.verdict:<7}{finding.check:<14}{finding.detail}", flush=True)
            verdicts.append(finding.verdict)
        if config is None and verdicts[-1] == "failed" and module_type.describe().genes is None:
            print("  This class reads its own config. Give its .cfg file with --config.")
    raise typer.Exit(int("failed" in verdicts))


def _shape(text: str | None) -> "Shape | None":
    sides = [side.strip() for side in text.split(",")] if text else []
    if not all(side.isdecimal() and int(side) for side in sides):
        raise Invalid(f"{quoted(text)} is not a shape such as 28,28,1.", "--input-shape")
    return tuple(map(int, sides)) or None


def _types(source: str) -> "list[type[ModuleType]]":
    from app.modules import plugins, registry, stacks

    if source.endswith(".json"):
        if not (definitions := _request(Path(source)).get("module_types")):
            raise Invalid('It has no "module_types".', source)
        return list(stacks.define_all(definitions, registry.installed(), "module_types").values())
    if source.isidentifier() and source in (installed := registry.installed()):
        return [installed[source]]
    sys.path.append(str(Path.cwd()))
    try:
        return plugins.types_in(plugins.resolve(source))
    except Problem:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == source:
            raise unknown("module type or Python module", source, registry.installed()) from error
        raise Invalid(f"It could not be loaded. {type(error).__name__}: {error}", source) from error


def _domains(module_type: "type[ModuleType]", types: "list[type[ModuleType]]", path: Path | None) -> "Params":
    from app.modules import registry
    from app.modules.declaration import complete
    from app.tfne.config import translate

    request = _request(path) if path else {}
    if "tfne_config" in request:
        known = registry.installed() | {each.name: each for each in types}
        catalog = {name: each.describe() for name, each in known.items()}
        request = translate(request["tfne_config"], catalog).settings
    config, genes = request.get("modules", {}).get(module_type.name, {}), module_type.describe().genes
    return config if genes is None else complete(genes, config, f"modules.{module_type.name}")


def _request(path: Path) -> "Params":
    from app.cli.shared.configs import read_config
    from app.modules.values import check

    by_name = {"type": "object", "additionalProperties": {"type": "object"}}
    schema = {"properties": {"modules": by_name, "module_types": by_name, "tfne_config": {"type": "string"}}}
    check(request := read_config(path), schema, path.name)
    return request
