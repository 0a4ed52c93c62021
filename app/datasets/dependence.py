"""Finding what ties rows to each other, so that a split does not test a model on what it has seen."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.datasets import association
from app.datasets.association import Levels
from app.datasets.options import Options
from app.datasets.profile import FEW_VALUES, FREE, TEST, TRAIN, VALIDATION, Array, Data, Split, Typed
from app.errors import Invalid, quoted

FEWEST_NAMED_ENTITIES = 5
FEWEST_MOMENTS = 5
MOST_SERIES_COLUMNS = 30
MOST_ROWS_FOR_GIVEAWAYS = 20_000
_TURN_OFF = "; `split` set to random turns that off."


@dataclass(frozen=True)
class Ties:
    """The columns that a split goes by, and a value of each for every row of the upload's own file."""

    group: Typed | None = None
    time: Typed | None = None
    entity: Typed | None = None
    reasons: list[str] = field(default_factory=list)

    def name(self, tie: str) -> str | None:
        typed: Typed | None = getattr(self, tie)
        return typed.column.name if typed else None


def declared(group: Typed | None, time: Typed | None) -> Ties:
    reasons = []
    for name, typed in (("group", group), ("time", time)):
        if typed and typed.column.distinct < 3:
            raise Invalid(f"{quoted(typed.column.name)} needs at least 3 values, one for each split.", name)
    if group:
        reasons.append(f"Rows with the same {quoted(group.column.name)} stay in one split, as `group` says.")
    if time:
        if time.column.type == "category":
            raise Invalid(f"{quoted(time.column.name)} must hold dates or numbers, and holds text.", "time")
        reasons.append(f"The latest rows by {quoted(time.column.name)} are held out, as `time` says.")
    return Ties(group, time, reasons=reasons)


def inferred(columns: list[Typed], inputs: list[Typed], y: Array, classes: bool, given: Ties) -> Ties:
    """`columns` include those that are no inputs: an id that is left out still ties rows together."""
    # Among copies, any column with many values would look like an entity.
    rows = np.unique(_copies(np.column_stack([*(each.values for each in inputs), y])), return_index=True)[1]
    outcomes = association.outcomes(y[rows], classes)
    entities = [each for each in columns if _holds_entities(each, rows, outcomes)]
    entities.sort(
        key=lambda each: (not _is_named(each), each.column.type != "category", each.column.distinct)
    )
    ties = given
    if not given.reasons:
        group = next((each for each in entities if _fixes_target(each, rows, y[rows])), None)
        time = next((each for each in columns if _is_time(each) and _orders_rows(each, columns)), None)
        ties = Ties(group, time, reasons=_reasons(group, time))
    if ties.group or not (entity := _strongest(entities, rows, outcomes)):
        return ties
    reason = f"Each {quoted(entity.column.name)} has several rows, so the result also scores new ones."
    return replace(ties, entity=entity, reasons=[*ties.reasons, reason])


def _reasons(group: Typed | None, time: Typed | None) -> list[str]:
    reasons = []
    if group:
        name = quoted(group.column.name)
        reasons.append(f"Each {name} has one value of the target, so its rows stay in one split{_TURN_OFF}")
    if time:
        name = quoted(time.column.name)
        reasons.append(f"The rows are in order of {name}, so the latest are held out{_TURN_OFF}")
    return reasons


def _is_named(typed: Typed) -> bool:
    return association.names_an_entity(typed.column.name)


def _holds_entities(typed: Typed, rows: Array, outcomes: Array) -> bool:
    column, values = typed.column, typed.values[rows]
    fewest = FEWEST_NAMED_ENTITIES if _is_named(typed) else FEW_VALUES + 1
    if not fewest <= column.distinct < np.count_nonzero(~np.isnan(values)):
        return False
    if column.type != "number":
        return column.type == "category"
    return _is_named(typed) or association.are_codes(column.name, values, outcomes)


def _neighbours(keys: Array) -> tuple[Array, Array]:
    """Each row that has an earlier one with its key, and the last of those."""
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    return order[1:][same], order[:-1][same]


def _fixes_target(typed: Typed, rows: Array, y: Array) -> bool:
    observed, expected = association.disagreement(*_neighbours(typed.values[rows]), y)
    return expected >= (5 if _is_named(typed) else 20) and observed <= 0.05 * expected


def _strongest(entities: list[Typed], rows: Array, outcomes: Array) -> Typed | None:
    """The entity that says most about the target, if it says enough for new ones to be another task."""
    shares = []
    for each in entities:
        known = ~np.isnan(values := each.values[rows])
        share = Levels.of(np.unique(values[known], return_inverse=True)[1], outcomes[known]).explained_share
        least = 0.02 if _is_named(each) else 0.1 if each.column.type == "category" else 0.3
        if known.sum() >= (2 if _is_named(each) else 5) * each.column.distinct and share > least:
            shares.append((_is_named(each), share, each))
    return max(shares, key=lambda entry: entry[:2])[2] if shares else None


def _is_time(typed: Typed) -> bool:
    """Dates, Unix times in seconds or milliseconds, or years."""
    column = typed.column
    if column.distinct < FEWEST_MOMENTS or column.type not in ("date", "number"):
        return False
    first, last = np.nanmin(typed.values), np.nanmax(typed.values)
    years = "year" in column.name.lower() and first >= 1800 and last <= 2100
    unix = any(first >= 5e8 * unit and last <= 2.2e9 * unit for unit in (1, 1000))
    return column.type == "date" or bool(years or unix)


def _orders_rows(time: Typed, columns: list[Typed]) -> bool:
    """Oldest or newest first, as a whole or within the values of another column."""
    series = [
        each.values for each in columns if each.column.type in ("category", "number") and each is not time
    ]
    for keys in [np.zeros(len(time.values)), *series[:MOST_SERIES_COLUMNS]]:
        later, earlier = _neighbours(keys)
        steps = time.values[later] - time.values[earlier]
        forwards, backwards = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        enough = FEWEST_MOMENTS - 1 if len(later) == len(keys) - 1 else max(20, len(keys) / 3)
        if forwards + backwards >= enough and min(forwards, backwards) <= 0.05 * (forwards + backwards):
            return True
    return False


def _copies(x: Array) -> Array:
    """The same number for rows that are the same, counted in the order of their first appearance."""
    numbers: dict[int, int] = {}
    return np.fromiter((numbers.setdefault(hash(row.tobytes()), len(numbers)) for row in x), "int64", len(x))


def _copied_rows(x: Array, y: Array) -> Array | None:
    """Groups of rows with the same inputs, unless such rows are to be expected in new data too."""
    groups = _copies(x)
    sizes = np.bincount(groups)
    commonplace = sizes > max(10, len(x) / 20)
    groups = np.where(commonplace[groups], len(sizes) + np.arange(len(x)), groups)
    sizes = sizes[~commonplace].astype("float64")
    if len(sizes) <= FEW_VALUES or not (pairs := float(sizes @ (sizes - 1)) / 2):
        return None
    by_chance = len(x) ** 2 / 2
    for column in x.reshape(len(x), -1).T:
        if by_chance < pairs / 5:
            break
        shares = np.unique(column, return_counts=True)[1] / len(x)
        by_chance *= float(shares @ shares)
    later, earlier = _neighbours(groups)
    return groups if by_chance < pairs / 5 and np.mean(y[later] == y[earlier]) > 0.5 else None


def with_split(data: Data, ties: Ties, options: Options, *, rows_are_x: bool = True) -> Data:
    """The data set with its way of splitting. Copies show only if a row's inputs are its row of `x`."""
    role = data.arrays.get("role", np.full(len(data.arrays["y"]), FREE))
    own = np.flatnonzero(np.isin(role, (FREE, TRAIN)))
    given = [name for name, wanted in (("validation", VALIDATION), ("test", TEST)) if (role == wanted).any()]
    keys = {tie: typed.values for tie in ("group", "time", "entity") if (typed := getattr(ties, tie))}
    method, reasons = "time" if ties.time else "group" if ties.group else "random", list(ties.reasons)
    if len(given) == 2:
        method = "given"
    elif method == "random":
        x, (y, _) = data.arrays["x"], data.lead
        infers = options.split != "random" and rows_are_x
        if (
            infers
            and (copies := _copied_rows(*((x, y) if len(own) == len(x) else (x[own], y[own])))) is not None
        ):
            method, keys["group"] = "copies", copies
            count = len(copies) - len(np.unique(copies))
            reasons.insert(0, f"{count:,} rows are copies of others, and stay in their split{_TURN_OFF}")
        else:
            reasons.insert(0, "The rows are drawn at random, stratified by the target.")
    if given:
        reasons.insert(0, f"The {' and '.join(given)} rows are the upload's own.")
    names = {tie: ties.name(tie) for tie in ("group", "time", "entity")}
    split = Split.model_validate({"method": method, "reason": " ".join(reasons)} | names)
    arrays = {tie: _for_every_row(tie, values, own, len(role)) for tie, values in keys.items()}
    return Data(data.profile.model_copy(update={"split": split}), data.arrays | arrays)


def _for_every_row(tie: str, values: Array, own: Array, rows: int) -> Array:
    every = np.full(rows, np.nan)
    every[own] = values
    if tie != "group":
        return every
    return np.unique(every, return_inverse=True, equal_nan=False)[1]


def giveaways(inputs: list[Typed], y: Array, classes: bool) -> list[str]:
    """The columns that all but give the target away, each alone."""
    rows = np.unique(_copies(np.column_stack([*(each.values for each in inputs), y])), return_index=True)[1]
    rows = np.random.default_rng(0).permutation(rows if len(rows) > FEW_VALUES else len(y))
    rows = rows[:MOST_ROWS_FOR_GIVEAWAYS]
    return [
        each.column.name for each in inputs if association.gives_away(each.values[rows], y[rows], classes)
    ]
