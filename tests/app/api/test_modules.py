import jsonschema
import pytest

from tests.support.tfne import refused


def stored(api, type="DenseDropout", **fields):
    reply = api.post("/v1/modules", json={"type": type, **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()


def test_each_types_defaults_satisfy_its_schema(api):
    types = {each["name"]: each for each in api.get("/v1/module-types").json()["items"]}
    assert [len(types[name]["genes"]) for name in ("DenseDropout", "Conv2DMaxPool2DDropout")] == [7, 12]
    for each in types.values():
        jsonschema.validate(each["defaults"], each["schema"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"units": [0]}, types["DenseDropout"]["schema"])


def test_a_module_is_completed_stored_listed_and_deleted(api):
    module = stored(api, config={"activation": "tanh"}, params={"units": 1000}, fitness=0.9, seed=1)
    assert (module["params"]["units"], module["params"]["activation"]) == (1000, "tanh")
    assert module["config"]["units"]["max"] == 1000
    assert api.get(path := f"/v1/modules/{module['id']}").json() == module
    assert api.get("/v1/modules").json()["items"] == [module]
    assert (api.delete(path).status_code, api.get(path).status_code) == (204, 404)


def test_a_bad_module_is_refused_with_its_field(api):
    for fields, expected in [
        (
            {"type": "DenseDropot"},
            "type: 'DenseDropot' is not a known module type. Did you mean 'DenseDropout'",
        ),
        ({"config": {"unit": 3}}, "config.unit: "),
        ({"params": {"dropout_rate": 1.5}}, "params.dropout_rate: "),
        ({"config": {"units": [8, 16]}, "params": {"units": 9}}, "params.units: 9 is outside"),
    ]:
        assert refused(api, "/v1/modules", **{"type": "DenseDropout"} | fields).startswith(expected)


def test_a_bad_operation_is_refused_before_a_worker_sees_it(api):
    dense, conv = stored(api)["id"], stored(api, "Conv2DMaxPool2DDropout")["id"]
    names = {"in_channels": 1, "output_name": "h1", "feature_name": "h0", "edge_name": "_edge"}
    for op, modules, fields, expected in [
        ("crossover", [dense, conv], {}, "cannot be crossed"),
        ("crossover", [dense], {}, "takes exactly 2"),
        ("build", [dense], {}, "input_shape: build needs it"),
        ("mutate", [dense], {"input_shape": [3]}, "does not take it"),
        ("downsample", [conv], {"input_shape": [4, 4, 1], "output_shape": [8, 8, 1]}, "is larger"),
        ("rules", [dense], names, "for graph modules"),
    ]:
        assert expected in refused(api, "/v1/operations", op=op, modules=modules, **fields)
    assert api.post("/v1/operations", json={"op": "mutate", "modules": ["absent"]}).status_code == 404


def test_an_operation_stays_queued_while_there_is_no_worker(api):
    reply = api.post("/v1/operations?wait=0.05", json={"op": "mutate", "modules": [stored(api)["id"]]})
    assert (reply.status_code, api.get(reply.headers["Location"]).json()["status"]) == (202, "queued")
