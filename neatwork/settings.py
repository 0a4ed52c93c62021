"""The NEATWORK_* variables that say which service is meant. The service's own settings extend these."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from platformdirs import user_data_path
from pydantic import Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from neatwork.errors import InvalidInput
from neatwork.paths import PRIVATE_FOLDER


class ClientSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEATWORK_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("neatwork"))
    url: str | None = None
    api_key: str = Field("", repr=False)
    database_url: str = Field("", repr=False)
    storage_url: str = Field("", repr=False)

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidInput(f"{first['msg']}.", f"NEATWORK_{first['loc'][0]}".upper()) from None

    @model_validator(mode="after")
    def _default_to_home(self) -> Self:
        self.home = self.home.expanduser().resolve()
        self.database_url = self.database_url or f"sqlite:///{quote(bytes(self.home / 'neatwork.db'))}"
        self.storage_url = self.storage_url or str(self.home / "storage")
        return self

    def make_home(self) -> Path:
        self.home.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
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
