"""The operator's settings, read from NEATWORK_* variables."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from app.errors import Invalid
from neatwork.errors import InvalidInput
from neatwork.settings import ClientSettings

MEGABYTE = 2**20


class Settings(ClientSettings):
    broker_url: str = Field("", repr=False)

    lease_seconds: float = Field(15, ge=2)
    slot_megabytes: int = Field(1150, ge=1)
    reader_megabytes: int = Field(1500, ge=256)
    spare_slots: int = Field(2, ge=0)
    cache_megabytes: int = Field(10_240, ge=1)
    module_types: str = ""
    pretrained: str = "all"
    pretrained_folder: Path | None = None
    allowed_origins: str = ""
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"

    max_json_bytes: int = 8 * MEGABYTE
    max_json_depth: int = 32
    max_open_jobs: int = 100
    max_stored_bytes: int | None = Field(None, ge=0)
    max_stored_bytes_by_owner: dict[str, int | None] = {}
    max_prediction_values: int = 1_000_000
    batch_hours: float = Field(24, gt=0)
    max_upload_bytes: int = 2048 * MEGABYTE
    max_unpacked_bytes: int = 4096 * MEGABYTE
    max_rows: int = 5_000_000
    max_held_megabytes: int = 4096
    max_columns: int = 5000
    max_reading_seconds: float = 900
    max_image_pixels: int = 50_000_000


@cache
def settings() -> Settings:
    try:
        return Settings.read()
    except InvalidInput as error:
        raise Invalid(error.cause, error.field) from None
