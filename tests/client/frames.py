"""A DataFrame with every type that pandas users have."""

import datetime

import numpy as np
import pandas as pd


def customers(rows=150):
    """They leave when they spend little."""
    rng = np.random.default_rng(0)
    spend = rng.uniform(0, 10, rows) + 50 * rng.integers(0, 2, rows)
    days = pd.to_timedelta(rng.integers(0, 900, rows), "D")
    frame = pd.DataFrame(
        {
            "monthly spend": spend.astype("float32"),
            "plan": pd.Categorical(rng.choice(["basic", "plus", "NA", None], rows)),
            "zip": pd.Categorical(rng.choice([1010, 2020, 3030], rows)),
            "code": rng.choice(["1", "2", "3"], rows),
            "active": pd.array(rng.choice([True, False, None], rows), "boolean"),
            7: pd.array(rng.choice([1, 2, 5, None], rows), "Int64"),
            "joined": pd.Timestamp("2021-03-01 12:30", tz="Europe/Berlin") + days,
            "call": pd.to_timedelta(rng.integers(-50, 200_000, rows), "s"),
            "opens": [datetime.time(hour, 15) for hour in rng.integers(6, 12, rows)],
            "Churn": np.where(spend > 30, "stayed", "left"),
        },
        pd.Index([f"c{number}" for number in rng.permutation(rows)], name="customer"),
    )
    frame.loc[frame.index[3], "joined"] = pd.NaT
    return frame
