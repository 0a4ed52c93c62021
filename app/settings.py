"""The operator's settings, read from NEATWORK_* variables."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import Invalid

MEGABYTE = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEATWORK_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("neatwork"))
    url: str | None = None
    api_key: str = Field("", repr=False)
    database_url: str = Field("", repr=False)
    broker_url: str = Field("", repr=False)
    storage_url: str = Field("", repr=False)

    lease_seconds: float = Field(15, ge=2)
    slot_megabytes: int = Field(1600, ge=1)
    cache_megabytes: int = Field(10_240, ge=1)
    module_types: str = ""
    pretrained: str = "all"
    pretrained_folder: Path | None = None
    allowed_origins: str = ""
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"

    max_json_bytes: int = 8 * MEGABYTE
    max_json_depth: int = 32
    max_open_jobs: int = 100
    max_upload_bytes: int = 2048 * MEGABYTE
    max_unpacked_bytes: int = 4096 * MEGABYTE
    max_rows: int = 5_000_000
    max_columns: int = 5000
    max_reading_seconds: float = 900
    max_image_pixels: int = 50_000_000

    @model_validator(mode="after")
    def _default_to_home(self) -> Self:
        self.home = self.home.expanduser().resolve()
        self.database_url = self.database_url or f"sqlite:///{self.home / 'neatwork.db'}"
        self.storage_url = self.storage_url or str(self.home / "storage")
        return self

    def make_home(self) -> Path:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home

    def operator_key(self) -> str:
        """NEATWORK_API_KEY, or else the key in the home folder, which is made on first use."""
        if self.api_key:
            return self.api_key
        path = self.make_home() / "api_key"
        if not path.exists():
            # Linking a finished 0600 file means that processes starting together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=self.home) as draft, suppress(FileExistsError):
                draft.write(f"nw_{secrets.token_urlsafe(32)}")
                draft.flush()
                os.link(draft.name, path)
        return path.read_text().strip()


@cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"{first['msg']}.", f"NEATWORK_{first['loc'][0]}".upper()) from None
