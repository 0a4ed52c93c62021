"""`neatwork keys`. It works on the database, so run it where the service's settings are."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from app.errors import Conflict, Invalid, quoted, unknown

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

commands = typer.Typer(name="keys", help="Make, list and revoke API keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The key's name.")]
Owner = Annotated[
    str | None,
    typer.Option(help="Whose things it sees. The default is its name, or `operator` with --read-only."),
]


@contextmanager
def _session() -> Iterator["Session"]:
    from app.store import database, schema

    schema.migrate()
    with database.or_unavailable(), database.writing() as session:
        yield session


@commands.command()
def create(
    name: Name,
    owner: Owner = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow only GET requests.")] = False,
) -> None:
    """Print a new key. Only its digest is stored, so it cannot be shown again."""
    from app.store import keys

    owner = owner or (keys.OPERATOR if read_only else name)
    for field, text in (("NAME", name), ("--owner", owner)):
        if not re.fullmatch(r"[\w.@-]{1,64}", text):
            raise Invalid(f"Use up to 64 letters, digits and . _ @ -, not {quoted(text)}.", field)
    with _session() as session:
        if any(row.name == name for row in keys.named(session)):
            raise Conflict(f"There is already a key named {name!r}. Revoke it, or choose another name.")
        key = keys.issue(session, name, owner, "read_only" if read_only else "full")
    print(f"This key for owner {owner!r} will not be shown again:", file=sys.stderr)
    print(key)


@commands.command("list")
def list_keys() -> None:
    """Show every key's name, owner and kind."""
    from rich import print as show
    from rich.table import Table

    from app.store import keys

    table = Table("Name", "Owner", "Kind", "Made (UTC)", box=None)
    with _session() as session:
        for row in keys.named(session):
            made = datetime.fromtimestamp(row.created_at, UTC)
            table.add_row(row.name, row.owner, row.kind, f"{made:%Y-%m-%d %H:%M}")
    show(table)


@commands.command()
def revoke(name: Name) -> None:
    """End a key at once, with the dashboard sessions that it opened. Its owner's things stay."""
    from app.store import keys

    with _session() as session:
        rows = {row.name: row for row in keys.named(session)}
        if name not in rows:
            raise unknown("key", name, rows)
        session.delete(rows[name])
    print(f"Revoked {name!r}.")
