"""A small table of customers, and ways to save and read it."""

import csv
import io
import random
from datetime import date

from app.datasets.formats import read
from app.datasets.options import Options
from app.datasets.profile import TEST, VALIDATION

HEADER = ["id", "joined", "plan", "city", "fee", "income", "active", "churn"]


def customers(count=40, seed=1):
    rng = random.Random(seed)
    return [
        [
            number + 1,
            date(2023, rng.randint(1, 12), rng.randint(1, 28)),
            rng.choice(["basic", "plus", "None"]),
            rng.choice(["Zürich", "Köln", "Portland, OR"]),
            None if number % 9 == 4 else round(rng.uniform(-20, 90), 2),
            round(rng.uniform(900, 90_000), 1),
            rng.random() < 0.5,
            rng.choice(["yes", "no"]),
        ]
        for number in range(count)
    ]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def respelled(rows, kind, spell):
    return [[spell(cell) if type(cell) is kind else cell for cell in row] for row in rows]


def saved(path, content):
    """`content` is rows, text or bytes."""
    content = as_text(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_table(folder, content, test=None, validation=None, **options):
    given = {TEST: test, VALIDATION: validation}
    held_out = {role: saved(folder / f"part-{role}", rows) for role, rows in given.items() if rows}
    return read(saved(folder / "table", content), Options(**options), held_out)
