"""Finding an upload's columns in a further file, or in a JSON row."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from app.datasets import spelling
from app.datasets.profile import Array
from app.errors import Invalid, quoted
from app.kinds.table.values.cells import Grid

_LIST_ITEM = re.compile(r"(.*)\[[0-9]+\]")


def matched(grid: Grid, uploaded: list[str], needed: list[str], absent: Collection[str | None]) -> Grid:
    """A further file's needed columns, under the upload's names: by position if it has no header.

    The `absent` ones, such as the target, may then be missing.
    """
    named = any(name != f"column_{at}" for at, name in enumerate(uploaded)) or set(needed) <= set(
        grid.columns
    )
    if not (grid.has_header and named):
        return grid.renamed(_by_position(grid, uploaded, needed, absent))
    found = find_columns(grid.columns, needed)
    check_lengths(grid.columns, uploaded, needed)
    for repeat, original in grid.repeats.items():
        unsure = original in found.values() and repeat not in uploaded
        if unsure and (differs := _differing(grid, repeat, original)).any():
            row = grid.lines[differs.argmax()]
            raise Invalid(f"Two columns are named {quoted(original)}, and differ in row {row}. Remove one.")
    return grid.renamed(found)


def _differing(grid: Grid, name: str, other: str) -> Array:
    return np.fromiter(map(str.__ne__, grid.columns[name], grid.columns[other]), bool)


def _by_position(
    grid: Grid, uploaded: list[str], needed: list[str], absent: Collection[str | None]
) -> dict[str, str]:
    """An empty column may be one of gaps, or a margin. If both readings fit, neither is taken."""
    own = list(grid.columns)
    filled = [name for name in own if any(grid.columns[name].written())]
    trimmed = own[: own.index(filled[-1]) + 1] if filled else own
    orders = (uploaded, [name for name in uploaded if name not in absent], needed)
    fitting = {len(order): order for order in reversed(orders) if set(needed) <= set(order)}

    def readings(*choices: list[str]) -> set[tuple[str, ...]]:
        mappings = (dict(zip(fitting[len(e)], e, strict=True)) for e in choices if len(e) in fitting)
        return {tuple(each[name] for name in needed) for each in mappings}

    in_sheet = grid.delimiter is None  # Only there do tables begin after a margin.
    if len(found := readings(own, trimmed, filled if in_sheet else own) or readings(filled)) > 1:
        raise Invalid("It has an empty column, so the columns' positions fit in two ways. Add a header.")
    if not found:
        raise Invalid(f"Its {len(own)} columns go by position, and the upload had {len(uploaded)}.")
    return dict(zip(needed, found.pop(), strict=True))


def find_columns(given: Iterable[str], needed: list[str]) -> dict[str, str]:
    """For each needed name the given one, which may differ in letter case and spacing."""
    exact, reserved = dict.fromkeys(given), set(needed)
    if reserved <= exact.keys():
        return dict(zip(needed, needed, strict=True))
    alike = {spelling.folded(name): name for name in reversed(exact) if name not in reserved}
    found = {name: name if name in exact else alike.get(spelling.folded(name), "") for name in needed}
    if missing := [quoted(name) for name, own in found.items() if not own]:
        listed = ", ".join(missing[:20]) + (f" and {len(missing) - 20:,} more" if len(missing) > 20 else "")
        raise Invalid(
            f"The column {listed} is missing." if len(missing) == 1 else f"The columns {listed} are missing."
        )
    return found


def check_lengths(given: Iterable[str], uploaded: Sequence[str], needed: Sequence[str]) -> None:
    """Other columns are ignored, but a list with more items than the upload's is not the same list."""
    lists = {item[1] for name in needed if (item := _LIST_ITEM.fullmatch(name))}
    for name in sorted(set(given).difference(uploaded)) if lists else []:
        if (item := _LIST_ITEM.fullmatch(name)) and item[1] in lists:
            raise Invalid(f"The list {quoted(item[1])} has more items than the upload's.")


def flattened(row: dict[str, Any], needed: Sequence[str]) -> dict[str, Any]:
    """A JSON row with its objects and lists as columns, such as `size.width` and `scores[0]`."""
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict | list | None) and (inner := _within(key, needed)):
            flat.update(_leaves(key, value, inner))
    return flat | row


def _leaves(name: str, value: Any, needed: list[str]) -> Iterator[tuple[str, Any]]:
    """It descends only towards needed names, so a deep value costs nothing."""
    yield name, value
    if value is None:
        yield from ((each, None) for each in needed)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            path = f"{name}.{key}" if isinstance(value, dict) else f"{name}[{key}]"
            if isinstance(item, dict | list | None) and (inner := _within(path, needed)):
                yield from _leaves(path, item, inner)
            else:
                yield path, item


def _within(name: str, needed: Sequence[str]) -> list[str]:
    starts = (f"{name}.".casefold(), f"{name}[".casefold())
    return [each for each in needed if each.casefold().startswith(starts)]
