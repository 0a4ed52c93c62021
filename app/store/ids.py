"""Public ids of what a job numbers for itself. They are unique across jobs."""

import re
from typing import Any

from app.errors import NotFound, quoted
from app.store.tables import Json


def public(job_id: str, kind: str, number: int) -> str:
    """`kind` is candidate, module, blueprint or trial."""
    return f"{job_id}-{kind[0]}{number}"


def parse(public_id: str, kind: str) -> tuple[str, int]:
    if match := re.fullmatch(rf"([0-9a-f]+)-{kind[0]}([0-9]{{1,15}})", public_id):
        return match[1], int(match[2])
    raise NotFound(f"There is no {kind} {quoted(public_id)}.")


def public_lineage(job_id: str, kind: str, parent_mutation: Json) -> Json:
    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(item) for item in value]
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        return public(job_id, kind, value) if isinstance(value, int) else value

    naming_members = ("parent_id", "optimizer_parent", "gene_parent")
    return {key: convert(value) if key in naming_members else value for key, value in parent_mutation.items()}
