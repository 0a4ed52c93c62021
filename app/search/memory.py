"""How much of a data set a slot holds, and whether a job can fit."""

import math

from app.datasets.profile import HELD_OUT_SHARE, Profile
from app.errors import Invalid
from app.kinds.preset import Preset
from app.kinds.registry import kind_named
from app.modules.probes import pretrained_in
from app.modules.published import CATALOG
from app.search.config import JobConfig, Settings
from app.settings import MEGABYTE
from app.settings import settings as operator

SAMPLE_BYTES = 512 * MEGABYTE
SAMPLE_ROWS = (2000, 250_000)
"""The least and the most."""
BYTES_OF_A_STORED_VALUE = 8
BYTES_OF_FEATURES = 12_000
"""A backbone's, with the copies that a probe makes."""
BYTES_TO_SPLIT_A_ROW = 100
BYTES_OF_A_TARGET = 24
"""Every row's stays in memory, also as the losses take it."""
BYTES_OF_A_TEXT, BYTES_OF_A_WORD = 60, 20
"""Every row's is read to draw the sample."""
MOST_TEST_ROWS = {"plain": 100_000, "text": 20_000}
MOST_TEST_OUTPUTS = 2**23


def sample_rows(wanted: int | None, cross_validation: bool, profile: Profile, preset: Preset) -> int | None:
    """None if a slot holds every row."""
    if wanted and preset.is_held_whole:
        raise Invalid(f"It is not for {profile.kind} data, which a slot holds whole.", "training.sample_rows")
    least, most = SAMPLE_ROWS
    usual = min(max(least, int(SAMPLE_BYTES / max(preset.row_bytes, 1))), most)
    return None if cross_validation or preset.is_held_whole else wanted or usual


def check(settings: Settings, config: JobConfig, profile: Profile) -> None:
    """`settings` are those that the user gave."""
    held, size = _held(config, profile)
    needed, allowed = (
        (size + profile.rows * _bytes_of_each_row(config, profile)) / MEGABYTE,
        operator().max_held_megabytes,
    )
    if needed > allowed:
        given = (name for name in ("cross_validation", "sample_rows") if getattr(settings.training, name))
        raise Invalid(
            f"A training slot would hold {held:,.0f} of the {profile.rows:,} rows, and a little of each. "
            f"That takes about {needed:,.0f} MB, and the limit is {allowed:,} (NEATWORK_MAX_HELD_MEGABYTES).",
            next((f"training.{name}" for name in given), "dataset"),
        )


def _held(config: JobConfig, profile: Profile) -> tuple[float, float]:
    """Rows, and their bytes."""
    kind, sample = kind_named(profile.kind), config.training.sample_rows
    row_bytes = kind.preset(profile).row_bytes
    if config.training.cross_validation:
        row_bytes = max(row_bytes, BYTES_OF_A_STORED_VALUE * math.prod(kind.network_shape(profile)))
    held_out = sum(profile.split_sizes[1:]) * bool(profile.text_columns)
    rows = min(sample + held_out, profile.rows) if sample else profile.rows
    return rows, rows * row_bytes


def _bytes_of_each_row(config: JobConfig, profile: Profile) -> float:
    words = sum(column.words for column in profile.columns)
    texts = BYTES_OF_A_TEXT * profile.text_columns + BYTES_OF_A_WORD * words
    features = BYTES_OF_FEATURES * any(
        CATALOG[name].gene == "backbone" for name in pretrained_in(config.modules)
    )
    return BYTES_TO_SPLIT_A_ROW + BYTES_OF_A_TARGET * (len(profile.targets) or 1) + texts + features


def samples_in(profile: Profile, rows: int | None) -> float:
    """About how many times the sample the training split is."""
    return max(1, profile.split_sizes[0] / rows) if rows else 1


def as_sampled(profile: Profile, rows: int | None) -> Profile:
    """Of a data set whose training split is as large as the sample. An epoch is that long."""
    if rows is None or samples_in(profile, rows) == 1:
        return profile
    return profile.model_copy(update={"rows": round(rows / (1 - HELD_OUT_SHARE) ** 2)})


def notes(config: JobConfig, profile: Profile) -> list[str]:
    rows = config.training.sample_rows
    if profile.text_columns:
        uses = "Every model learns from it alone, as text must be held in memory."
    elif config.strategy == "classic":
        uses = "The encodings are fitted on it, and trainings read every row from disk."
    else:
        uses = "It serves the encodings and the screenings. Longer trainings read further rows from disk."
    sample = f"A slot holds a sample of {rows or 0:,} training rows (`training.sample_rows`). {uses}"
    return [sample] * (samples_in(profile, rows) > 1)


def most_test_rows(profile: Profile) -> int:
    """More would narrow the score's interval little, and take time and rows from training."""
    return min(
        MOST_TEST_ROWS["text" if profile.text_columns else "plain"], MOST_TEST_OUTPUTS // profile.outputs
    )
