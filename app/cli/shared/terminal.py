"""Printing. Results go to standard output, all else to standard error, and no text is ever markup."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neatwork.words import plain

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str, style: str = "", console: Console = out) -> None:
    # Wrapping is left to the terminal, so that a path or a command can be copied in one piece.
    for line in text.split("\n"):
        console.print(Text(plain(line), style), soft_wrap=True)


def tell(text: str, style: str = "") -> None:
    say(text, style, err)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]], console: Console = out) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header == "Id")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    # In a pipe, each row stays on one line.
    (console if console.is_terminal else Console(file=console.file, width=10_000)).print(table)
