"""Columns whose repeated values are patients, stores and the like."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.datasets import association, numbering, spelling
from app.datasets.association import Levels
from app.datasets.dependence import neighbours
from app.datasets.profile import FEW_VALUES, Array
from app.datasets.texts import Texts
from app.datasets.typed import Typed
from app.kinds.table.values.categories import FIRST_LISTED

FEWEST_WITH_IDS = 5
MOST_PAIRED_COLUMNS = 10
_NUMBERED_RECORD = re.compile(r"(.*[0-9].*)[ _./-][a-z]*[0-9]{1,3}(\.[a-z0-9]+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Entities:
    columns: list[Typed]
    rows: Array
    """One of each set of copies: among copies, any column with many values would look like an entity."""
    y: Array
    classes: bool

    def with_one_target(self) -> Typed | None:
        """The coarsest one that has ids, or else the coarsest."""
        return next(filter(self._fixes_target, self._possible_keys()), None)

    def strongest(self) -> Typed | None:
        """The one that says most about the target, if it says enough for new ones to be another task."""
        found = []
        for each in self._plain:
            known = ~np.isnan(values := each.values[self.rows])
            share = Levels.of(
                np.unique(values[known], return_inverse=True)[1], self._outcomes[known]
            ).explained_share
            size, ids = known.sum() / each.column.distinct, has_ids(each)
            least = 0.02 if ids else 0.5 if size < 5 else 0.1 if each.column.type == "category" else 0.3
            if size >= (2 if ids or each.column.type == "category" else 5) and share > least:
                found.append((ids, share, each))
        return max(found, key=lambda entry: entry[:2])[2] if found else None

    @cached_property
    def _outcomes(self) -> Array:
        return association.outcomes(self.y[self.rows], self.classes)

    @cached_property
    def _plain(self) -> list[Typed]:
        found = filter(self._holds_entities, self.columns)
        return sorted(found, key=lambda e: (not has_ids(e), e.column.type != "category", e.column.distinct))

    def _possible_keys(self) -> Iterator[Typed]:
        """Also the front of names such as S01_3, and ids that start again at each site."""
        yield from self._plain
        yield from filter(self._holds_entities, filter(None, map(_stems, self.columns)))
        sites = [each for each in self.columns if each.column.type in ("category", "number")]
        sites = [each for each in sites if each.column.distinct <= FEW_VALUES][:MOST_PAIRED_COLUMNS]
        for each in (each for each in self._plain if association.names_an_entity(each.column.name)):
            for site in (site for site in sites if site is not each and not self._fixes_target(site)):
                yield _recoded(each, numbering.of_columns([each.values, site.values]).astype("float64"))

    def _holds_entities(self, typed: Typed) -> bool:
        column, values = typed.column, typed.values[self.rows]
        if column.type not in ("category", "number") or column.distinct >= np.count_nonzero(
            ~np.isnan(values)
        ):
            return False
        if has_ids(typed):
            return True
        if column.distinct <= FEW_VALUES or np.unique(values, return_counts=True)[1].max() > len(values) / 2:
            return False
        return column.type == "category" or association.are_codes(column.name, values, self._outcomes)

    def _fixes_target(self, typed: Typed) -> bool:
        observed, expected = association.disagreement(*neighbours(typed.values[self.rows]), self.y[self.rows])
        return expected >= (5 if has_ids(typed) else 20) and observed <= 0.05 * expected


def has_ids(typed: Typed) -> bool:
    """By its name; or by serial labels such as M1 to M16, or numbers that count up block by block."""
    column = typed.column
    if association.names_an_entity(column.name):
        return column.distinct >= FEWEST_WITH_IDS
    if column.type == "category":
        stems = {re.sub("[0-9]+$", "#", text) for text in column.categories[:FIRST_LISTED]}
        return column.distinct >= 2 * FEWEST_WITH_IDS and len(stems) == 1
    return column.distinct > FEW_VALUES and typed.values[0] in (0, 1) and _counts_up(typed.values)


def _counts_up(values: Array) -> bool:
    return np.array_equal(np.unique(np.diff(values)), [0, 1])


def _stem(text: str) -> str:
    return found[1] if (found := _NUMBERED_RECORD.fullmatch(text[-200:])) else ""


def _unlisted_stems(typed: Typed, texts: Texts) -> Typed | None:
    known = ~np.isnan(typed.values)
    hashes = np.fromiter((hash(_stem(spelling.tidy(text))) for text in texts.keep(known)), "int64")
    if (hashes == hash("")).any():
        return None
    values = np.full(len(known), np.nan)
    values[known] = numbering.in_order(hashes)
    return _recoded(typed, values)


def _stems(typed: Typed) -> Typed | None:
    if typed.column.type != "category" or typed.column.distinct <= len(typed.values) / 2:
        return None
    if not all(stems := list(map(_stem, typed.column.categories[:FIRST_LISTED]))):
        return None
    if typed.texts is not None and not typed.is_listed:
        return _unlisted_stems(typed, typed.texts)
    if not all(stems := stems + list(map(_stem, typed.column.categories[FIRST_LISTED:]))):
        return None
    codes = np.append(np.unique(stems, return_inverse=True)[1], np.nan)
    return _recoded(typed, codes[np.nan_to_num(typed.values, nan=-1).astype(int)])


def _recoded(typed: Typed, values: Array) -> Typed:
    distinct = len(np.unique(values[~np.isnan(values)]))
    return Typed(typed.column.model_copy(update={"distinct": distinct}), values)
