"""Vectors, images and sequences from an .npz file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from app.datasets import archives, limits, targets
from app.datasets.options import Options
from app.datasets.profile import FREE, HELD_OUT_FILES, TEST, VALIDATION, Array, Data, Kind, Profile
from app.datasets.report import PREVIEW_ROWS, Report, blaming
from app.errors import Invalid, quoted

MOST_CHANNELS = 4
NARROWEST_IMAGE = 8
_ROLES = {"": FREE, "_train": FREE, "_val": VALIDATION, "_valid": VALIDATION, "_test": TEST}
_SHAPES = {
    "vector": ((2,), "(N, F)"),
    "image": ((3, 4), "(N, H, W) or (N, H, W, C)"),
    "sequence": ((2, 3), "(N, T) or (N, T, F)"),
}


@dataclass(frozen=True)
class _Part:
    x: Array
    y: Array
    role: int


def read(path: Path, options: Options, held_out: dict[int, Path]) -> tuple[Data, Report]:
    notes: list[str] = []
    parts = _parts(path, options, notes)
    for fixed, further in held_out.items():
        with blaming(HELD_OUT_FILES[fixed]):
            own = [_Part(part.x, part.y, fixed) for part in _parts(further, options, [])]
            _check_alike(parts[0], own)
        parts = [part for part in parts if part.role != fixed] + own
    parts.sort(key=lambda part: (part.role != FREE, part.role))
    if parts[0].role != FREE:
        raise Invalid("It has no rows to train on: no `x` or `x_train`.")
    x, y = (_joined([getattr(part, name) for part in parts]) for name in ("x", "y"))
    role = np.repeat([part.role for part in parts], [len(part.x) for part in parts])
    limits.check("max_rows", len(x))
    labelled = (
        ~np.isnan(y) if y.dtype.kind == "f" else y != y.dtype.type("") if y.dtype.kind in "SU" else None
    )
    if labelled is not None and not labelled.all():
        x, y, role = x[labelled], y[labelled], role[labelled]
    kind = _kind(x, options.kind, notes)
    data = assemble(kind, numeric(x, kind, "x"), y, role, options, options.target or "y")
    dropped = sum(len(part.x) for part in parts) - len(x)
    return data, Report(preview=preview(data), notes=notes, dropped_rows=dropped)


def assemble(kind: Kind, x: Array, y: Array, role: Array, options: Options, target_name: str) -> Data:
    """The test rows come last."""
    test_rows = int((role == TEST).sum())
    target = targets.encode(y, options.task, test_rows=test_rows)
    own = x[: len(x) - test_rows]
    if (own.min(0) == own.max(0)).all():
        raise Invalid("Every row has the same inputs: nothing to learn from.")
    profile = Profile(
        kind=kind,
        rows=len(x),
        shape=list(x.shape[1:]),
        target=target_name,
        test_rows=test_rows,
        white=_white(own) if kind == "image" else None,
        **target.fields,
    )
    return Data(profile, {"x": x, "y": target.y, "role": role})


def numeric(x: Array, kind: Kind, subject: str) -> Array:
    """As float32, or bytes for images. Only vectors may have gaps."""
    if x.dtype.kind not in "biuf":
        raise Invalid(f"{subject} must hold numbers, and has the type {x.dtype}.")
    if kind == "image" and x.dtype.kind in "iu" and x.min() >= 0 and x.max() <= 255:
        return x.astype("uint8", copy=False)
    with np.errstate(over="ignore"):
        values = x.astype("float32", copy=False)
    if (bad := np.isinf(values) if kind == "vector" else ~np.isfinite(values)).any():
        index = [int(each) for each in np.unravel_index(bad.argmax(), bad.shape)]
        raise Invalid(f"{subject}{index} is {x[tuple(index)]}, which is not a finite float32.")
    return values


def channels_last(x: Array) -> Array:
    return x.transpose(0, 2, 3, 1) if x.ndim == 4 and x.shape[1] <= MOST_CHANNELS < x.shape[3] else x


def preview(data: Data) -> list[dict[str, object]]:
    profile = data.profile
    return [
        {"row": row, profile.target or "y": profile.labels[y] if profile.labels else float(y)}
        | {
            name: _shown(summary, x)
            for name, summary in (("min", np.min), ("mean", np.mean), ("max", np.max))
        }
        for row, (x, y) in enumerate(zip(data.arrays["x"][:PREVIEW_ROWS], data.arrays["y"], strict=False))
    ]


def _shown(summary: Callable[[Array], Any], x: Array) -> float | None:
    known = x[~np.isnan(x)].astype("float64")
    return float(f"{summary(known):.6g}") if known.size else None


def _joined(arrays: list[Array]) -> Array:
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def _parts(path: Path, options: Options, notes: list[str]) -> list[_Part]:
    found = {name.lower(): array for name, array in archives.load_npz(path).items()}
    target = (options.target or "y").lower()
    parts = [
        _part(found[f"x{suffix}"], found[f"{target}{suffix}"], role, notes)
        for suffix, role in _ROLES.items()
        if f"x{suffix}" in found and f"{target}{suffix}" in found
    ]
    if not parts:
        raise Invalid(
            f"It needs the arrays 'x' and {quoted(target)}, and has {quoted(list(found))}. "
            "Save it with `numpy.savez(path, x=x, y=y)`."
        )
    _check_alike(parts[0], parts[1:])
    return parts


def _part(x: Array, y: Array, role: int, notes: list[str]) -> _Part:
    if not x.ndim or not x.size or y.shape[:1] != x.shape[:1]:
        raise Invalid(f"x and y need the same number of rows, and have the shapes {x.shape} and {y.shape}.")
    if x.dtype.kind not in "biuf":
        raise Invalid(f"x must hold numbers, and has the type {x.dtype}.")
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and y.dtype.kind in "biuf" and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
        notes += ["y is one-hot, so the labels are its column numbers."] * (role == FREE)
    if y.ndim != 1:
        raise Invalid(f"y needs one label or number for each row, and has the shape {y.shape}.")
    if (turned := channels_last(x)) is not x:
        x = turned
        notes += ["x has its channels first. The model takes them last: (H, W, C)."] * (role == FREE)
    return _Part(x[:, None] if x.ndim == 1 else x, y, role)


def _check_alike(first: _Part, others: list[_Part]) -> None:
    for part in others:
        if part.x.shape[1:] != first.x.shape[1:]:
            raise Invalid(
                f"Its rows have the shape {part.x.shape[1:]}, the training rows {first.x.shape[1:]}."
            )
        if (part.y.dtype.kind in "SU") != (first.y.dtype.kind in "SU"):
            raise Invalid(f"Its targets have the type {part.y.dtype}, the training rows' {first.y.dtype}.")


def _kind(x: Array, wanted: Kind | None, notes: list[str]) -> Kind:
    kind: Kind = "vector" if wanted == "table" else wanted or "vector"
    if not wanted and x.ndim > 2:
        kind = "sequence" if x.ndim == 3 and x.shape[2] < min(NARROWEST_IMAGE, x.shape[1]) else "image"
        if x.ndim == 3 and (x.dtype != "uint8" or kind == "sequence"):
            notes.append(f"x could hold images or sequences. It was read as {kind}s; `kind` changes that.")
    dimensions, shapes = _SHAPES[kind]
    if x.ndim not in dimensions:
        raise Invalid(f"For the kind {kind}, x needs the shape {shapes}, and has {x.shape}.")
    if kind == "image":
        limits.check("max_image_pixels", x.shape[1] * x.shape[2], "Each image")
    elif kind == "vector":
        limits.check("max_columns", x.shape[1])
    limits.check("max_unpacked_bytes", x.size * (1 if kind == "image" and x.itemsize == 1 else 4))
    return kind


def _white(x: Array) -> float | None:
    """PNG and JPEG inputs can be put on the arrays' scale only if it is a usual one."""
    if x.min() < 0:
        return None
    brightest = x.max()
    return 1 if brightest <= 1 else 255 if 127 < brightest <= 255 else None
