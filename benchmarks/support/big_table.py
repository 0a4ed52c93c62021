"""A seeded table of any length, with the mix of columns that a company's export has."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

PIECE = 100_000
CATEGORIES = {"plan": 3, "channel": 8, "country": 40, "product": 300}


def piece(number: int, rows: int) -> pd.DataFrame:
    """Ten decimals, four integers, four categories, a date, and the classes `y`, which overlap."""
    rng = np.random.default_rng([0, number])
    normal = rng.normal(size=(10, rows))
    columns = {f"measure_{at}": (each * 10 ** (at % 4)).round(9) for at, each in enumerate(normal)}
    columns |= {
        "age": rng.integers(18, 90, rows),
        "visits": rng.poisson(4, rows),
        "minutes": rng.integers(0, 5_000, rows),
        "balance": rng.normal(0, 200_000, rows).astype(int),
    }
    codes = {name: (size * rng.random(rows) ** 2).astype(int) for name, size in CATEGORIES.items()}
    columns |= {name: np.strings.add(f"{name}_", each.astype(str)) for name, each in codes.items()}
    columns["joined"] = np.datetime64("2018-01-01") + rng.integers(0, 2_500, rows)
    signal = normal[0] + normal[1] * normal[2] + np.sin(2 * normal[3]) + (columns["age"] - 54) / 30
    signal += np.cos(codes["country"]) + (codes["plan"] == 1) - 0.4
    frame = pd.DataFrame(columns | {"y": np.where(signal + rng.logistic(0, 0.5, rows) > 0, "left", "stayed")})
    frame["visits"] = frame["visits"].astype("Int64")
    for name, share in {"measure_1": 0.02, "measure_7": 0.3, "visits": 0.05, "channel": 0.1}.items():
        frame[name] = frame[name].mask(rng.random(rows) < share)
    return frame


def write(path: Path, rows: int) -> None:
    """Parquet if the name ends so, and otherwise CSV. One piece is in memory at a time."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, duckdb.connect() as database:
        database.execute("SET threads = 1; SET enable_progress_bar = false")
        parts = []
        for number, start in enumerate(range(0, rows, PIECE)):
            parts.append(str(Path(folder, f"{number}.parquet")))
            made = database.from_df(piece(number, min(PIECE, rows - start)))
            made.select("* REPLACE (joined::DATE AS joined)").write_parquet(parts[-1])
        table = database.read_parquet(parts)
        (table.write_parquet if path.suffix == ".parquet" else table.write_csv)(str(path))
