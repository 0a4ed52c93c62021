"""Numbers, times and users' text in words."""

import unicodedata
from datetime import datetime
from typing import Any

_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def plain(value: object) -> str:
    """One line, with the characters that would steer a terminal spelled out."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _CONTROLS or character in _DIRECTION_OVERRIDES
        else character
        for character in str(value)
    )


def quoted(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 120 else text[:119] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def score(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4f}" if abs(value) >= 0.01 else f"{value:.3g}"


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"
