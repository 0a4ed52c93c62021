"""Modules and operations on a running service."""


def store(service, type="DenseDropout", **fields):
    return service.call("POST", "/v1/modules", json={"type": type, **fields})


def operate(service, op, *modules, **fields):
    request = {"op": op, "modules": [module["id"] for module in modules], **fields}
    return service.call("POST", "/v1/operations?wait=100", json=request)


def result(service, op, *modules, **fields):
    operation = operate(service, op, *modules, **fields)
    assert operation["status"] == "succeeded", operation
    return operation["result"]
