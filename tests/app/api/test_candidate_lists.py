import csv
import io
import random

import pytest
from sqlalchemy import insert

from app.api import candidate_lists
from app.store import candidate_search, tables
from app.store.database import writing
from app.targets import metrics

ERRORS = ["=HYPERLINK(1)", " +1", "\t-2", "@SUM(A1)", 'plain, "quoted"\nand long']


@pytest.fixture
def client(either_database, api):
    return api


def job_with_candidates(api, metric):
    """Forty candidates, with ties, with values of every size, and with some that have none."""
    job_id = api.post("/v1/jobs", json={"dataset": "diabetes", "metric": metric}).json()["id"]
    rng, rows = random.Random(0), []
    for number in range(1, 41):
        failed = number % 8 == 0
        fitness = None if failed else rng.choice([0.0, -0.25, 0.5, 1e-7, 3e22, rng.random()])
        rows.append(
            {"job_id": job_id, "number": number, "generation": number // 10, "blueprint": 1, "genome": {}}
            | {"digest": "", "status": "failed" if failed else "succeeded", "elapsed": float(number)}
            | {"fitness": fitness, "score": fitness and fitness * metrics.direction(metric)}
            | {"parameters": None if failed else rng.choice([10, 200, 3000]), "seconds": rng.random()}
            | {"error": ERRORS[number // 8 - 1] if failed else None}
        )
    with writing() as session:
        session.execute(insert(tables.Candidate), rows)
    return f"/v1/jobs/{job_id}", rows


def numbers_in_pages(api, job, **query):
    numbers, query = [], query | {"limit": 7}
    while True:
        page = api.get(f"{job}/candidates", params=query).raise_for_status().json()
        numbers += [item["number"] for item in page["items"]]
        if not page["next"]:
            return numbers
        query["cursor"] = page["next"]


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_pages_hold_each_candidate_once_in_order_with_gaps_last(client, metric):
    job, rows = job_with_candidates(client, metric)
    for sort in ("number", "fitness", "parameters", "seconds"):
        values = {row["number"]: row[sort] for row in rows}
        known = sorted(value for value in values.values() if value is not None)
        gaps = [None] * (len(rows) - len(known))
        for order, expected in (("asc", known), ("desc", known[::-1])):
            numbers = numbers_in_pages(client, job, sort=sort, order=order)
            assert sorted(numbers) == list(values)
            assert [values[number] for number in numbers] == expected + gaps


@pytest.mark.parametrize(("metric", "few"), [("r2", 10_000), ("rmse", 1)])
def test_filters_keep_what_matches_through_either_index(client, monkeypatch, metric, few):
    monkeypatch.setattr(candidate_search, "FEW", few)
    job, rows = job_with_candidates(client, metric)
    scored = [row for row in rows if row["fitness"] is not None]
    cases = [
        ({"status": "failed"}, [row for row in rows if row["status"] == "failed"]),
        ({"generation": 0}, rows[:9]),
        ({"min_fitness": 0, "max_fitness": 0.5}, [row for row in scored if 0 <= row["fitness"] <= 0.5]),
        (
            {"max_parameters": 200, "generation": 2},
            [row for row in scored if row["parameters"] <= 200 and row["generation"] == 2],
        ),
    ]
    for query, expected in cases:
        assert expected
        for sort in ("number", "fitness"):
            found = numbers_in_pages(client, job, sort=sort, **query)
            assert sorted(found) == [row["number"] for row in expected]


def test_csv_has_every_page_and_no_formula(api, monkeypatch):
    monkeypatch.setattr(candidate_lists, "CSV_BATCH", 6)
    job, _ = job_with_candidates(api, "r2")
    reply = api.get(f"{job}/candidates.csv", params={"sort": "fitness"})
    lines = list(csv.DictReader(io.StringIO(reply.text)))
    assert [int(line["number"]) for line in lines] == numbers_in_pages(api, job, sort="fitness")
    assert [line["error"] for line in lines if line["error"]] == [f"'{e}" for e in ERRORS[:4]] + ERRORS[4:]
    assert lines[0]["fitness"] == "-0.25"


def test_series_has_a_column_entry_for_each_scored_candidate(api):
    job, rows = job_with_candidates(api, "rmse")
    series = api.get(f"{job}/series").json()
    assert series["direction"] == -1
    for name in ("number", "generation", "fitness", "parameters", "elapsed"):
        assert series[name] == [row[name] for row in rows if row["fitness"] is not None]


def test_a_new_job_has_empty_lists(api):
    job = api.post("/v1/jobs", json={"dataset": "iris"}).headers["Location"]
    assert api.get(f"{job}/series").json()["fitness"] == []
    assert len(api.get(f"{job}/candidates.csv").text.splitlines()) == 1


def test_bad_parameters_are_named(api):
    job, _ = job_with_candidates(api, "r2")
    for name, value in {"sort": "genome", "cursor": "1_x", "min_fitness": "nan", "generation": "-1"}.items():
        reply = api.get(f"{job}/candidates", params={name: value})
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, name)
