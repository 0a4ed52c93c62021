from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from app.store import keys, slots, tasks
from app.store.database import writing
from app.store.tables import Job, Slot


def report(session, slot_id):
    details = {"queue": "control", "host": "box", "pid": 1, "device": "cpu", "module_types": []}
    slots.beat(session, slot_id, details)


def busy_cluster(api):
    first, _ = (api.post("/v1/jobs", json={"dataset": "iris"}).json()["id"] for _ in range(2))
    with writing() as session:
        for slot_id in "abc":
            report(session, slot_id)
        session.execute(update(Slot).where(Slot.id == "c").values(seen_at=0))
        session.execute(update(Job).where(Job.id == first).values(evaluated=7, failed=2))
        assert tasks.claim(session, "control", "a").job_id == first
    return first


def test_metrics_count_the_cluster_and_name_nothing(api):
    job_id = busy_cluster(api)
    api.get(f"/v1/jobs/{job_id}")
    text = api.get("/metrics", headers={"Authorization": ""}).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["neatwork_queue_depth", "control"] == 1
    assert samples["neatwork_slots", "control"] == 2
    assert samples["neatwork_slots_busy", "control"] == 1
    assert samples["neatwork_jobs", "queued"] == 2
    assert (samples["neatwork_candidates", "succeeded"], samples["neatwork_candidates", "failed"]) == (5, 2)
    assert samples["neatwork_request_seconds_count", "GET", "/v1/jobs/{job_id}", "200"] >= 1
    assert job_id not in text


def test_the_workers_list_names_a_job_to_its_owner_only(api):
    job_id = busy_cluster(api)
    with writing() as session:
        other = {"Authorization": f"Bearer {keys.issue(session, 'bob', 'bob', 'full')}"}

    def workers(headers=None):
        items = api.get("/v1/workers", headers=headers).json()["items"]
        return [(worker["id"], worker["busy"], worker["job"]) for worker in items]

    assert workers() == [("a", True, job_id), ("b", False, None)]
    assert workers(other) == [("a", True, None), ("b", False, None)]
