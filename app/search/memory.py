"""How much of a data set a slot holds, and whether a job can fit."""

from app.datasets.profile import HELD_OUT_SHARE, Profile
from app.errors import Invalid
from app.kinds.preset import Preset
from app.settings import MEGABYTE, settings

SAMPLE_BYTES = 512 * MEGABYTE
SAMPLE_ROWS = (2000, 250_000)
"""The least and the most."""
TRAINED_SHARE = (1 - HELD_OUT_SHARE) ** 2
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
    rows = None if cross_validation or preset.is_held_whole else wanted or usual
    field = (
        "training.cross_validation" if cross_validation else "training.sample_rows" if wanted else "dataset"
    )
    _check(profile, preset, min(rows or profile.rows, profile.rows), field)
    return rows


def _check(profile: Profile, preset: Preset, held: int, field: str) -> None:
    words = sum(column.words for column in profile.columns)
    texts = BYTES_OF_A_TEXT * profile.text_columns + BYTES_OF_A_WORD * words
    of_each_row = BYTES_TO_SPLIT_A_ROW + BYTES_OF_A_TARGET * (len(profile.targets) or 1) + texts
    needed = (held * preset.row_bytes + profile.rows * of_each_row) / MEGABYTE
    if needed > (allowed := settings().max_held_megabytes):
        raise Invalid(
            f"A training slot would hold {held:,} of the {profile.rows:,} rows, and a little of each. "
            f"That takes about {needed:,.0f} MB, and the limit is {allowed:,} (NEATWORK_MAX_HELD_MEGABYTES).",
            field,
        )


def samples_in(profile: Profile, rows: int | None) -> float:
    """About how many times the sample the training split is."""
    return max(1, TRAINED_SHARE * profile.rows / rows) if rows else 1


def as_sampled(profile: Profile, rows: int | None) -> Profile:
    """Of a data set whose training split is as large as the sample. An epoch is that long."""
    return profile.model_copy(update={"rows": round(profile.rows / samples_in(profile, rows))})


def notes(profile: Profile, rows: int | None) -> list[str]:
    uses = (
        "Every model learns from them, as text must be held in memory"
        if profile.text_columns
        else "The encodings are fitted on them, and longer trainings read further rows from disk"
    )
    sample = f"The search screens on a sample of {rows or 0:,} rows (`training.sample_rows`). {uses}."
    return [sample] * (samples_in(profile, rows) > 1)


def most_test_rows(profile: Profile) -> int:
    """More would narrow the score's interval little, and take time and rows from training."""
    return min(
        MOST_TEST_ROWS["text" if profile.text_columns else "plain"], MOST_TEST_OUTPUTS // profile.outputs
    )
