"""Whether a model can learn from a column."""

import re
from statistics import fmean

import numpy as np

from app.datasets import spelling
from app.datasets.profile import FEW_VALUES
from app.datasets.typed import Typed
from app.kinds.table.values.categories import FIRST_LISTED
from app.kinds.table.values.columns import IDENTIFIER_NAME

PANDAS_INDEX = re.compile(r"__index_level_[0-9]+__|Unnamed: 0(\.[0-9]+)?")
LEAST_NOVELTY = 0.05
REASONS = ("empty", "constant", "identifier", "free text")


def uselessness(typed: Typed) -> str | None:
    """Why the column is left out, if it is."""
    column, rows = typed.column, len(typed.values)
    known = rows - column.missing
    if not known:
        return "empty"
    if PANDAS_INDEX.fullmatch(column.name) and column.type == "number":
        return "identifier"
    # One value and many gaps is a box that is ticked or not.
    if column.distinct == 1 and column.missing <= rows / 50:
        return "constant"
    named = bool(IDENTIFIER_NAME.fullmatch(column.name))
    varied = column.distinct > FEW_VALUES or column.distinct == rows
    if column.type == "category":
        words = np.mean(list(map(spelling.words, column.categories[:FIRST_LISTED])))
        if varied and column.distinct > known / (3 if named else 2):
            return "free text" if words > 2 else "identifier"
        return "free text" if words > 8 and varied else None
    if column.type != "number" or not varied or (typed.values > np.floor(typed.values)).any():
        return None
    named = named and column.distinct > known / 3
    return "identifier" if named or _counts_rows(typed) or _are_account_numbers(typed) else None


def is_messy(typed: Typed) -> bool:
    """Whether new rows will often have new categories, whose spelling may tell what they are like."""
    if typed.column.type != "category" or typed.column.distinct <= FEW_VALUES:
        return False
    counts = np.bincount(typed.values[~np.isnan(typed.values)].astype(int))
    once = [typed.column.categories[at] for at in np.flatnonzero(counts == 1)]
    return len(once) >= LEAST_NOVELTY * len(typed.values) and fmean(map(spelling.words, once)) >= 1.5


def _are_account_numbers(typed: Typed) -> bool:
    """Long, all different and of one length. Unix times are too, but begin with 1."""
    if typed.column.distinct < len(typed.values) or typed.column.unit:
        return False
    least, most = (f"{value:.0f}" for value in (typed.values.min(), typed.values.max()))
    return len(least) == len(most) >= 10 and most[0] not in "-1"


def _counts_rows(typed: Typed) -> bool:
    """Row numbers, perhaps shuffled or with some rows removed. Years run like that too, and are kept."""
    values = typed.values
    if typed.column.distinct < len(values) or (values.min() >= 1800 and values.max() <= 2100):
        return False
    ascending = bool((np.diff(values) > 0).all())
    return bool(np.ptp(values) < len(values) * (2 if ascending else 1.25))
