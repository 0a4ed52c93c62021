"""The inputs in a JSON file, one at a time, so that the file need not fit in memory."""

import json
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from app.datasets import decoding
from app.errors import Invalid

SUFFIXES = (".json", ".jsonl", ".ndjson")
CHARACTERS_AT_ONCE = 2**20
LONGEST_TOKEN = 2**16
_LIST_START = re.compile(r'\s*(\{\s*"inputs"\s*:\s*)?\[\s*(?=[^\s\]])')
_AFTER_AN_ITEM = re.compile(r"\s*(?:(\])|,\s*(?=\S))")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no JSON value; write null for a gap")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def read(path: Path, suffix: str, encoding: str | None) -> Iterator[Any]:
    with decoding.opened(path, encoding) as file:
        if suffix == ".json":
            yield from _document(file)
        else:
            yield from (_parsed(line, f"Line {at}") for at, line in enumerate(file, 1) if line.strip())


def count(path: Path, suffix: str, encoding: str | None) -> int:
    with decoding.opened(path, encoding) as file:
        return sum(1 for _ in (_document(file) if suffix == ".json" else filter(str.strip, file)))


def _document(file: IO[str]) -> Iterator[Any]:
    """A list, an object with `inputs`, or one input."""
    text = file.read(CHARACTERS_AT_ONCE)
    if (start := _LIST_START.match(text)) and len(text) == CHARACTERS_AT_ONCE:
        rest = yield from _items(file, text, start.end())
        _parsed(f"{start[0]}]{rest}{file.read()}", "What follows its list")
        return
    found = _parsed(text + file.read(), "It")
    found = found.get("inputs", [found]) if isinstance(found, dict) else found
    if not isinstance(found, list):
        raise Invalid("It must hold a list of inputs.")
    yield from found


def _items(file: IO[str], text: str, at: int) -> Generator[Any, None, str]:
    """Of the list whose first item is `at`. Returns what was read beyond the list."""
    number = 0
    while True:
        try:
            item, end = _DECODER.raw_decode(text, at)
            if not (after := _AFTER_AN_ITEM.match(text, end)):
                raise json.JSONDecodeError("Expecting ',' delimiter", text, end)
        except (ValueError, RecursionError) as error:
            # Doubling keeps a long item from being decoded again and again.
            if not (more := _may_be_cut_off(error) and file.read(max(CHARACTERS_AT_ONCE, len(text) - at))):
                raise Invalid(f"inputs[{number}] is not JSON: {getattr(error, 'msg', error)}.") from error
            text, at = text[at:] + more, 0
            continue
        yield item
        if after[1]:
            return text[after.end() :]
        at, number = after.end(), number + 1


def _may_be_cut_off(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated string") or len(error.doc) - error.pos < LONGEST_TOKEN
    )


def _parsed(text: str, subject: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{subject} is not JSON: {error}.") from error
