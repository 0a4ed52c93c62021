"""A small table of customers, and ways to save and read it."""

import csv
import io
import json
import random
from datetime import date

import duckdb
import openpyxl

from app.datasets.options import Options
from app.datasets.profile import TEST, VALIDATION
from app.kinds.registry import kind_named
from app.kinds.uploads import read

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


def table(**columns):
    """Sixty rows; each column is a function of the row's number."""
    columns = {"x": lambda n: n * 7 % 13 / 4} | columns
    columns["y"] = columns.pop("y", lambda n: n % 2)
    return [list(columns), *([cell(n) for cell in columns.values()] for n in range(60))]


def workbook(*sheets, formats=None, merges=(), cells=None):
    """`formats` are by column letter or by cell, and `cells` are further values."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet(f"{len(rows)} rows")
        for row in rows:
            sheet.append(row)
    for place, number_format in (formats or {}).items():
        for cell in sheet[place] if place.isalpha() else [sheet[place]]:
            cell.number_format = number_format
    for place in merges:
        sheet.merge_cells(place)
    for place, value in (cells or {}).items():
        sheet[place] = value
    book.remove(book.worksheets[0])
    book.save(content)
    return content.getvalue()


def parquet(folder, select, rows=60, pandas=None):
    """`select` is SQL over the row's number, n."""
    notes = f"(KV_METADATA {{pandas: '{json.dumps(pandas)}'}})" if pandas else ""
    duckdb.sql(f"COPY (SELECT {select} FROM range({rows}) t(n)) TO '{folder / 'made.parquet'}' {notes}")
    return (folder / "made.parquet").read_bytes()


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


def parse_inputs(profile, inputs):
    return kind_named(profile.kind).parse(profile, inputs)
