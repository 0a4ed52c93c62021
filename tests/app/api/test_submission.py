import pytest

DENSE = "modules.DenseDropout"


def dense(**genes):
    return {"modules": {"DenseDropout": genes}}


BAD = [
    ({"dataset": "digitz"}, ["dataset", "digitz", "digits"]),
    ({"training": {"epoch": 3}}, ["training.epoch", "Did you mean 'epochs'", "batch_size"]),
    ({"seed": True}, ["seed", "true"]),
    ({"budget": {"seconds": -5}}, ["budget.seconds", "-5", "1"]),
    ({"population": {"blueprints": 0}}, ["population.blueprints"]),
    ({"metric": "rmse"}, ["metric", "rmse", "accuracy"]),
    ({"modules": {"DenseDroput": {}}}, ["DenseDroput", "DenseDropout"]),
    ({"modules": {"ConvBlock": {}}}, ["modules.ConvBlock", "image"]),
    (dense(unit=8), [f"{DENSE}.unit", "units"]),
    (dense(units={"min": 64, "max": 8}), [f"{DENSE}.units", "64"]),
    (dense(activation=["relu", "rleu"]), [f"{DENSE}.activation", "rleu", "tanh"]),
    (dense(dropout_rate=1), [f"{DENSE}.dropout_rate"]),
    (dense(merge_method={"class_name": "Lambda"}), [f"{DENSE}.merge_method", "Lambda", "Concatenate"]),
    ({"optimizers": {"Adam": {"beta_1": {"min": 0.5, "max": 1.5}}}}, ["optimizers.Adam.beta_1", "1.5"]),
    ({"output_layers": [{"class_name": "StringLookup"}]}, ["output_layers.0", "StringLookup", "Dense"]),
    ({"output_layers": [{"class_name": "Dense", "config": {"units": 3}}]}, ["output_layers.0", "10"]),
]


def test_a_bad_config_names_the_field_the_value_and_what_is_allowed(api):
    for request, words in BAD:
        reply = api.post("/v1/jobs", json={"dataset": "digits"} | request)
        assert reply.status_code == 422, request
        assert reply.headers["content-type"] == "application/problem+json"
        assert all(word in reply.text for word in words), reply.text
    assert api.get("/v1/jobs").json()["items"] == []


def test_a_job_needs_only_a_data_set(api):
    reply = api.post("/v1/jobs", json={"dataset": "diabetes"})
    job = api.get(reply.headers["location"]).json()
    assert (reply.status_code, job["status"], job["budget"]["seconds"]) == (202, "queued", 120)
    assert job["config"]["metric"] == "r2"


def test_a_gene_that_is_left_out_gets_its_default(api):
    config = api.post("/v1/jobs", json={"dataset": "iris"} | dense(units=8)).json()["config"]
    assert config["modules"]["DenseDropout"]["units"] == 8
    assert len(config["modules"]["DenseDropout"]) == 7


def test_an_idempotency_key_makes_one_job(api):
    def post(dataset):
        return api.post("/v1/jobs", json={"dataset": dataset}, headers={"Idempotency-Key": "once"})

    assert post("iris").json()["id"] == post("iris").json()["id"]
    assert post("digits").status_code == 422
    assert len(api.get("/v1/jobs").json()["items"]) == 1


@pytest.mark.parametrize("header", ["", "Bearer wrong"])
def test_the_key_is_required(api, header):
    assert api.get("/v1/jobs", headers={"Authorization": header}).status_code == 401
    assert api.get("/healthz", headers={"Authorization": header}).status_code == 200


def test_without_workers_the_service_is_not_ready(api):
    assert api.get("/readyz").status_code == 503


def test_jobs_are_paged_newest_first(api):
    made = [api.post("/v1/jobs", json={"dataset": "xor"}).json()["id"] for _ in range(3)]
    first = api.get("/v1/jobs", params={"limit": 2}).json()
    second = api.get("/v1/jobs", params={"limit": 2, "cursor": first["next"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == made[::-1]
    assert second["next"] is None


def test_jobs_are_found_by_name_in_either_case(either_database, api):
    for name in ("Übersicht 100%", "other"):
        api.post("/v1/jobs", json={"dataset": "iris", "name": name})
    for wanted in ("übersicht", " SICHT 100% ", "%"):
        assert len(api.get("/v1/jobs", params={"name": wanted}).json()["items"]) == 1
