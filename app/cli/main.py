"""The entry point of `neatwork`. Every call imports every command's file, so those import little."""

import os
import sys
from typing import Annotated

import typer

from app import environment
from app.cli import datasets, jobs, keys, models, modules, run, service
from app.cli.shared.exits import Exit, code_for
from app.cli.shared.terminal import say, tell
from neatwork import NeatworkError

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for group in (run, models, jobs, datasets, modules, service, keys):
    cli.add_typer(group.commands)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"neatwork {version('neatwork')}")
        raise typer.Exit


@cli.callback()
def _neatwork(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Design neural networks by evolution. Start with: neatwork run data.csv --target COLUMN

    Commands use the service at NEATWORK_URL, or else an embedded one.
    """


def main(arguments: list[str] | None = None) -> None:
    environment.isolate()
    try:
        cli(arguments, prog_name="neatwork")
    except NeatworkError as problem:
        tell(f"Error: {problem}", "red")
        sys.exit(code_for(problem))
    except Exception as error:
        if os.environ.get("NEATWORK_LOG_LEVEL", "").upper() == "DEBUG":
            raise
        tell(f"Error: {type(error).__name__}: {error}", "red")
        tell("NEATWORK_LOG_LEVEL=debug shows where it arose.")
        sys.exit(Exit.FAILED)


if __name__ == "__main__":
    main()
