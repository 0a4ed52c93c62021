"""The entry point of `neatwork`."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from app import cli as package
from app.errors import Problem

cli = typer.Typer(
    help="Design neural networks by evolution.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for found in iter_modules(package.__path__, "app.cli."):
    if found.name != "app.cli.main" and hasattr(group := import_module(found.name), "commands"):
        cli.add_typer(group.commands)


def main() -> None:
    try:
        cli(prog_name="neatwork")
    except Problem as problem:
        print(f"Error: {problem}", file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
