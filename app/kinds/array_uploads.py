"""An upload of arrays in an .npz file: `x` and its targets, perhaps divided into splits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.datasets import labels, limits, scratch
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, VALIDATION, Array, Data, LearningTask, Profile
from app.datasets.report import PREVIEW_ROWS, blaming, shown_targets
from app.errors import Invalid, quoted
from app.kind_names import KindName
from app.kinds.array_inputs import channels_last
from app.kinds.base import File

BYTES_FOR_A_ROW = 100
BYTES_FOR_A_TARGET = 48
BYTES_FOR_A_VALUE = 40
"""Of the one row that is held whole."""
ROLES = {"": FREE, "_train": FREE, "_val": VALIDATION, "_valid": VALIDATION, "_test": TEST}


@dataclass(frozen=True)
class Rows:
    """The test rows come last."""

    x: Array
    targets: dict[str, Array]
    role: Array
    weights: Array | None = None

    def keep(self, rows: Array) -> "Rows":
        targets = {name: values[rows] for name, values in self.targets.items()}
        return Rows(
            scratch.joined(scratch.pieces(self.x, rows)),
            targets,
            self.role[rows],
            None if self.weights is None else self.weights[rows],
        )


def read(file: File, options: Options, held_out: dict[int, File], notes: list[str]) -> tuple[Rows, int]:
    """The rows that have their targets and some weight, and how many do not."""
    parts = _parts(file, options, notes)
    for role, further in held_out.items():
        with blaming(HELD_OUT_FILES[role]):
            own = _parts(further, options, [], role)
            _check_alike(parts[0], own)
        parts = [part for part in parts if part.role[0] != role] + own
    parts.sort(key=lambda part: (part.role[0] != FREE, part.role[0]))
    if parts[0].role[0] != FREE:
        raise Invalid("It has no rows to train on: no `x` or `x_train`.")
    rows = Rows(
        _joined_on_disk([part.x for part in parts]),
        {name: _joined([part.targets[name] for part in parts]) for name in parts[0].targets},
        _joined([part.role for part in parts]),
        _joined([part.weights for part in parts]) if options.weight else None,
    )
    limits.check("max_rows", len(rows.x))
    kept = np.all(list(map(_is_filled, rows.targets.values())), axis=0)
    if rows.weights is not None and (weightless := int((rows.weights == 0).sum())):
        kept &= rows.weights > 0
        notes.append(f"Rows with a weight of 0 were left out ({weightless:,}).")
    return (rows if kept.all() else rows.keep(kept)), int((~kept).sum())


def assemble(
    kind: KindName, rows: Rows, options: Options, tasks: dict[str, LearningTask | None] | None = None
) -> Data:
    test_rows = int((rows.role == TEST).sum())
    y, fields = labels.together(
        labels.encode_each(rows.targets, tasks or dict.fromkeys(rows.targets, options.task), test_rows)
    )
    if np.array_equal(*scratch.extremes(rows.x[: len(y) - test_rows])):
        raise Invalid("Every row has the same inputs: nothing to learn from.")
    shape = list(rows.x.shape[1:])
    profile = Profile(
        kind=kind, rows=len(y), shape=shape, test_rows=test_rows, white=None, weight=options.weight, **fields
    )
    weights = {} if rows.weights is None else {"weight": rows.weights}
    return Data(profile, {"x": rows.x, "y": y, "role": rows.role} | weights)


def preview(data: Data) -> list[dict[str, object]]:
    summaries: dict[str, Any] = {"min": np.min, "mean": np.mean, "max": np.max}
    return [
        {"row": row} | shown_targets(data, row) | {name: _shown(each, x) for name, each in summaries.items()}
        for row, x in enumerate(data.arrays["x"][:PREVIEW_ROWS])
    ]


def _shown(summary: Callable[[Array], Any], x: Array) -> float | None:
    known = x[~np.isnan(x)].astype("float64")
    return float(f"{summary(known):.6g}") if known.size else None


def _is_filled(y: Array) -> Array:
    filled: Array = ~np.isnan(y) if y.dtype.kind == "f" else np.ones(len(y), bool)
    return y != "" if y.dtype.kind == "U" else filled


def _joined(arrays: list[Any]) -> Array:
    joined: Array = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    return joined


def _joined_on_disk(arrays: list[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    dtype = np.result_type(*arrays)
    return scratch.joined(piece.astype(dtype, copy=False) for x in arrays for piece in scratch.pieces(x))


def _parts(file: File, options: Options, notes: list[str], role: int | None = None) -> list[Rows]:
    found, wanted = file.arrays, options.target or ["y"]
    parts = [
        _part(found, suffix, options, own if role is None else role, notes)
        for suffix, own in ROLES.items()
        if all(f"{name.lower()}{suffix}" in found for name in ("x", *wanted))
    ]
    if not parts:
        raise Invalid(
            f"It needs the arrays 'x' and {', '.join(map(quoted, wanted))}, and has {quoted(list(found))}. "
            "Save it with `numpy.savez(path, x=x, y=y)`."
        )
    _check_alike(parts[0], parts[1:])
    return parts


def _part(found: dict[str, Array], suffix: str, options: Options, role: int, notes: list[str]) -> Rows:
    x, targets, notes = found[f"x{suffix}"], dict[str, Array](), notes if role == FREE else []
    for name in options.target or ["y"]:
        targets |= _targets(name, found[f"{name.lower()}{suffix}"], x, notes)
    if x.dtype.kind not in "biuf":
        raise Invalid(f"x must hold numbers, and has the type {x.dtype}.")
    limits.check_memory(x[0].size * BYTES_FOR_A_VALUE, f"rows of shape {x.shape[1:]}")
    if (turned := channels_last(x)) is not x:
        notes.append("x has its channels first. The model takes them last: (H, W, C).")
    weights = _weights(found, f"{options.weight}{suffix}", len(x)) if options.weight else None
    return Rows(turned[:, None] if x.ndim == 1 else turned, targets, np.full(len(x), role, "uint8"), weights)


def _targets(name: str, y: Array, x: Array, notes: list[str]) -> dict[str, Array]:
    if not x.ndim or not x.size or y.shape[:1] != x.shape[:1]:
        raise Invalid(f"x and y need the same number of rows, and have the shapes {x.shape} and {y.shape}.")
    if y.ndim > 2 or not y.size:
        raise Invalid(
            f"y needs a label or number, or a list of them, for each row. It has the shape {y.shape}."
        )
    limits.check("max_rows", len(y))
    if y.size > len(y) and y.dtype.kind in "biuf" and all(map(_is_one_hot, scratch.pieces(y))):
        notes.append("y is one-hot, so the labels are its column numbers.")
        y = np.concatenate([piece.argmax(1) for piece in scratch.pieces(y)])
    size = len(y) * BYTES_FOR_A_ROW + y.size * (BYTES_FOR_A_TARGET + 3 * y.itemsize)
    limits.check_memory(size, f"the array {quoted(name)} of shape {y.shape}")
    if (y := labels.plain(y)).size == len(y):
        return {name: y.ravel()}
    return {f"{name}[{at}]": column for at, column in enumerate(y.T)}


def _is_one_hot(y: Array) -> bool:
    return bool(((y == 0) | (y == 1)).all() and (y.sum(1) == 1).all())


def _weights(found: dict[str, Array], name: str, rows: int) -> Array:
    weights = found.get(name.lower())
    if weights is None or weights.shape not in ((rows,), (rows, 1)) or weights.dtype.kind not in "biuf":
        raise Invalid(f"It needs an array {quoted(name)} with a number for each of {rows:,} rows.", "weight")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise Invalid(f"{name}[{bad.argmax()}] is {weights.flat[bad.argmax()]}, not a weight.", "weight")
    return weights.ravel().astype("float64")


def _check_alike(first: Rows, others: list[Rows]) -> None:
    for part in others:
        if part.x.shape[1:] != first.x.shape[1:]:
            raise Invalid(
                f"Its rows have the shape {part.x.shape[1:]}, the training rows {first.x.shape[1:]}."
            )
        if list(part.targets) != list(first.targets):
            raise Invalid(f"Its targets are {quoted(list(part.targets))}, not {quoted(list(first.targets))}.")
        for own, other in zip(part.targets.values(), first.targets.values(), strict=True):
            if (own.dtype.kind == "U") != (other.dtype.kind == "U"):
                raise Invalid(f"Its targets have the type {own.dtype}, the training rows' {other.dtype}.")
