import json

import pytest

POPULATION = {"blueprints": 4, "modules": 8, "genomes_per_blueprint": 1}
REQUEST = {"dataset": "iris", "strategy": "classic", "population": POPULATION, "training": {"epochs": 1}}


def events(service, job_id, headers=None):
    with service.http.stream("GET", f"/v1/jobs/{job_id}/events", headers=headers) as reply:
        assert reply.headers["Content-Type"].startswith("text/event-stream")
        fields = {}
        for line in reply.iter_lines():
            if line:
                name, _, fields[name] = line.partition(": ")
            elif "event" in fields:
                yield fields.pop("event"), json.loads(fields["data"]), fields.pop("id", None)


@pytest.fixture(scope="module")
def followed(embedded):
    job_id = embedded.submit(REQUEST | {"budget": {"generations": 4}})
    return job_id, list(events(embedded, job_id))


def test_the_stream_tells_a_job_from_start_to_end(embedded, followed):
    job_id, told = followed
    generations = [data for name, data, _ in told if name == "generation"]
    jobs = [data for name, data, _ in told if name == "job"]
    assert generations == embedded.items(f"/v1/jobs/{job_id}/generations")
    assert len(generations) == 4
    assert jobs[0]["status"] in ("queued", "running")
    assert jobs[-1] == embedded.job(job_id)
    assert told[-1][:2] == ("end", {"id": job_id, "status": "succeeded"})


def test_the_stream_resumes_after_the_last_generation_received(embedded, followed):
    told = events(embedded, followed[0], {"Last-Event-ID": "1"})
    expected = [("generation", "2"), ("generation", "3"), ("job", None), ("end", None)]
    assert [(name, event_id) for name, _, event_id in told] == expected


def test_the_stream_ends_when_its_job_is_deleted(service):
    job_id = service.submit(REQUEST | {"budget": {"seconds": 600}})
    told = events(service, job_id)
    next(told)
    service.http.delete(f"/v1/jobs/{job_id}").raise_for_status()
    assert list(told)[-1][0] == "deleted"


def last_candidates(service, job_id):
    listed = service.items(f"/v1/jobs/{job_id}/candidates", generation=3, status="succeeded")
    assert listed
    return {f"/v1/jobs/{job_id}/candidates/{each['id']}": each for each in listed}


def test_a_network_joins_its_nodes_and_accounts_for_every_parameter(embedded, followed):
    for path, candidate in last_candidates(embedded, followed[0]).items():
        network = embedded.call("GET", f"{path}/network")
        nodes = {node["id"]: node for node in network["nodes"]}
        assert {end for edge in network["edges"] for end in edge.values()} == nodes.keys()
        assert (nodes[1]["output_shape"], nodes[0]["output_shape"]) == ([4], [3])
        assert sum(node["parameters"] for node in nodes.values()) == candidate["parameters"]


def test_ancestry_leads_to_founders_and_its_changes_turn_parent_into_child(embedded, followed):
    job_id, changed = followed[0], 0
    genes = {module["id"]: module["params"] for module in embedded.items(f"/v1/jobs/{job_id}/modules")}
    for path in last_candidates(embedded, job_id):
        ancestry = embedded.call("GET", f"{path}/ancestry")
        for lineage in (ancestry["blueprint"], *ancestry["modules"].values()):
            members = lineage["members"]
            parents = {parent for member in members for parent in member["parents"]}
            assert parents == {member["id"] for member in members[1:]}
            assert not lineage["truncated"]
        for child in (m for lineage in ancestry["modules"].values() for m in lineage["members"]):
            if child["parents"]:
                after = {change["gene"]: change["after"] for change in child["changes"]}
                assert genes[child["parents"][0]] | after == genes[child["id"]]
                changed += bool(after)
        for kind, lineage in (
            ("blueprints", ancestry["blueprint"]),
            *(("modules", each) for each in ancestry["modules"].values()),
        ):
            own = f"{kind}/{lineage['members'][0]['id']}/ancestry"
            assert embedded.call("GET", f"/v1/jobs/{job_id}/{own}") == lineage
            assert embedded.http.get(f"/v1/jobs/{job_id}/{own.replace(job_id, 'abc')}").status_code == 404
        short = embedded.call("GET", f"{path}/ancestry", params={"limit": 1})["blueprint"]
        assert short["truncated"] == (len(ancestry["blueprint"]["members"]) > 1)
    assert changed
