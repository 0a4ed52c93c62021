"""Immutable values that are stored as JSON."""

from difflib import get_close_matches
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Form(Record):
    """A record that people write, so its errors say what is allowed."""

    @model_validator(mode="before")
    @classmethod
    def _check_fields(cls, given: Any) -> Any:
        errors = [
            InitErrorDetails(
                type=PydanticCustomError("value_error", "{why}", {"why": why}), loc=(name,), input=value
            )
            for name, value in (given.items() if isinstance(given, dict) else ())
            if (why := cls._mistake(str(name), value))
        ]
        if errors:
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return given

    @classmethod
    def _mistake(cls, name: str, value: Any) -> str | None:
        if (field := cls.model_fields.get(name)) is None:
            hint = "".join(
                f" Did you mean {near!r}?" for near in get_close_matches(name[:100], cls.model_fields, 1)
            )
            return f"Unknown field.{hint} Allowed: {', '.join(cls.model_fields)}"
        # Pydantic would take true for 1.
        if isinstance(value, bool) and bool not in (field.annotation, *get_args(field.annotation)):
            return f"It cannot be {str(value).lower()}"
        return None
