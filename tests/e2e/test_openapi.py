"""Schemathesis sends what the OpenAPI document allows and what it forbids, and checks each reply."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks

from app.main import app
from tests.support.service import KEY, Service

load_all_checks()
CONFORMANCE = CHECKS.get_by_names(
    [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_headers_conformance",
        "response_schema_conformance",
    ]
)
SCHEMA = schemathesis.openapi.from_dict(app.openapi())
# /readyz answers 503 where no worker runs, as it should.
OPERATIONS = [each.ok() for each in SCHEMA.get_all_operations() if each.ok().path != "/readyz"]
RESULTS = [each for each in OPERATIONS if each.method == "get" and "{job_id}" in each.path]
JOB = {"dataset": "iris", "strategy": "classic", "budget": {"candidates": 3}, "training": {"epochs": 1}}


@pytest.fixture(scope="module")
def without_workers(tmp_path_factory, postgres):
    """No generated job runs. PostgreSQL, because it refuses more values than SQLite does."""
    environment = {"NEATWORK_DATABASE_URL": postgres.new_database(), "NEATWORK_MAX_OPEN_JOBS": "10000"}
    with Service(tmp_path_factory.mktemp("fuzzed"), 0, environment) as service:
        yield service


@pytest.fixture(scope="module")
def finished(embedded):
    job = embedded.run(JOB)
    return {"job_id": job["id"], "candidate_id": job["best"]["id"]}


def fuzz(service, operation, ids, examples):
    modes = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @settings(max_examples=examples, phases=[Phase.generate])
    @given(modes, st.booleans())
    def check(case, as_generated):
        if not as_generated:
            case.path_parameters = {
                name: ids.get(name, value) for name, value in case.path_parameters.items()
            }
            if isinstance(case.body, dict) and "dataset" in case.body:
                case.body["dataset"] = "iris"
        for waits_for_a_worker in ("wait", "format"):
            case.query.pop(waits_for_a_worker, None)
        reply = case.call(base_url=service.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120)
        case.validate_response(reply, checks=CONFORMANCE)

    check()


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_every_reply_matches_the_document(without_workers, operation):
    job_id = without_workers.submit(JOB)
    without_workers.call("POST", f"/v1/jobs/{job_id}/cancel")
    fuzz(without_workers, operation, {"job_id": job_id}, examples=25 if operation.body else 12)


@pytest.mark.parametrize("operation", RESULTS, ids=lambda operation: operation.label)
def test_a_finished_jobs_results_match_the_document(embedded, finished, operation):
    fuzz(embedded, operation, finished, examples=8)
