"""Callers of an external job."""

import math

SHAPES = {"evaluator": "external", "input_shape": [4], "output_shape": [2]}
SMALL = SHAPES | {"population": {"blueprints": 4}}


def nearness(offer):
    """Highest for a network of 3,000 parameters."""
    return -abs(math.log(offer["parameters"] / 3000))


def ask(service, job, **params):
    return service.call("POST", f"/v1/jobs/{job}/ask", params={"wait": 120} | params)["items"]


def tell(service, job, offer, **outcome):
    return service.call("POST", f"/v1/jobs/{job}/tell", json={"trial": offer["id"]} | outcome)["counted"]


def beat(service, job, offer):
    return service.call("POST", f"/v1/jobs/{job}/heartbeat", json={"trial": offer["id"]})["held"]


def work(service, job, score=nearness):
    scored = []
    while offers := ask(service, job):
        scored += [each["id"] for each in offers if tell(service, job, each, fitness=score(each))]
    return scored


def candidates(service, job, *fields):
    return [[each[name] for name in fields] for each in service.items(f"/v1/jobs/{job}/candidates")]
