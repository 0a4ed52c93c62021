"""A batch prediction's answers as Parquet: a file for each piece, and all of them joined."""

import re
from pathlib import Path
from typing import IO, Any

import fsspec
from pydantic import BaseModel

from app.datasets.profile import Array
from app.kinds import apart
from app.store import batches, files
from app.store.tables import Batch, new_id

VALUES_IN_A_ROW_GROUP = 2**24
MOST_ROWS_IN_A_GROUP = 2**17
_JOINED = "answers.parquet"


class _Pieces(BaseModel):
    paths: list[Path] = []


def _database() -> Any:
    import duckdb  # Slow to import.

    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1, "temp_directory": ""})


def parquet_of(columns: list[tuple[str, Array]]) -> bytes:
    """It is made in memory, where a killed process leaves nothing."""
    import pandas as pd

    names, arrays = zip(*columns, strict=True)
    frame, memory = (
        pd.DataFrame(dict(zip(_distinct(names), arrays, strict=True))),
        fsspec.filesystem("memory"),
    )
    path = f"memory://{new_id()}.parquet"
    with _database() as database:
        database.register_filesystem(memory)
        database.from_df(frame).write_parquet(path)
    try:
        return bytes(memory.cat_file(path))
    finally:
        memory.rm_file(path)


def _distinct(names: tuple[str, ...]) -> list[str]:
    """DuckDB does not tell letter cases apart."""
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())


def as_parquet(batch: Batch) -> IO[bytes]:
    """An open file that has no name any more. A process of its own joins the pieces."""
    with apart.child(__name__) as joiner:
        keys = (batches.answer_key(batch, piece, "parquet") for piece in range(batch.pieces))
        joiner.ask(
            _Pieces(paths=[files.fetched(key, joiner.folder / str(at)) for at, key in enumerate(keys)])
        )
        return (joiner.folder / _JOINED).open("rb")


def _join(folder: Path, request: bytes) -> _Pieces:
    import duckdb

    # DuckDB would take brackets and stars in a path for a pattern.
    paths = [re.sub(r"[\[*?]", r"[\g<0>]", str(each)) for each in _Pieces.model_validate_json(request).paths]
    with _database() as database:
        table = database.read_parquet(paths, hive_partitioning=False)
        rows = min(MOST_ROWS_IN_A_GROUP, VALUES_IN_A_ROW_GROUP // len(table.columns))
        try:
            table.write_parquet(str(folder / _JOINED), row_group_size=rows)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from error
    return _Pieces()


if __name__ == "__main__":
    apart.serve(_join)
