"""TFNE's files, and the examples of users' own module types."""

import json
from pathlib import Path

from tests.support.shared import SHARED

EXAMPLES = Path(__file__).parents[2] / "examples" / "modules"
CONFIGS = sorted((SHARED / "tfne" / "configs").glob("*.cfg"))


def mnist_config():
    return (SHARED / "tfne" / "configs" / "codeepneat_mnist_example_config.cfg").read_text()


def backup(generation):
    return json.loads((SHARED / "tfne" / "backups" / f"tfne_state_backup_gen_{generation}.json").read_text())


def accepted(api, **request):
    reply = api.post("/v1/jobs", json=request)
    assert reply.status_code == 202, reply.text
    return reply.json()


def refused(api, path="/v1/jobs", **request):
    """The problem's text, which begins with its field."""
    reply = api.post(path, json=request)
    assert reply.status_code == 422, reply.text
    return reply.json()["detail"]
