"""Modules by id: those stored by a request or an operation, and those that a job evolved."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import NotFound, quoted
from app.modules.standalone import Module
from app.store import ids, tables
from app.targets import metrics


def view(row: tables.StoredModule) -> Module:
    return Module.model_validate(row, from_attributes=True)


def row(owner: str, module: Module) -> tables.StoredModule:
    return tables.StoredModule(owner=owner, **dict(module))


def get_all(session: Session, owner: str, module_ids: Sequence[str]) -> list[Module]:
    table = tables.StoredModule
    stored = session.scalars(select(table).where(table.owner == owner, table.id.in_(module_ids)))
    found = {each.id: view(each) for each in stored}
    numbers = defaultdict(list)
    for module_id in module_ids:
        if module_id not in found:
            job_id, number = ids.parse(module_id, "module")
            numbers[job_id].append(number)
    for job in session.scalars(
        select(tables.Job).where(tables.Job.owner == owner, tables.Job.id.in_(numbers))
    ):
        found |= {module.id: module for module in _evolved(session, job, numbers[job.id])}
    for module_id in module_ids:
        if module_id not in found:
            raise NotFound(f"There is no module {quoted(module_id)}.")
    return [found[module_id] for module_id in module_ids]


def standing(session: Session, module: Module) -> float:
    """Higher is fitter. A job's module has its fitness in the job's metric, which may be an error."""
    if module.fitness is None:
        return float("-inf")
    job = session.get(tables.Job, module.id.partition("-")[0])
    if job is None or job.config["minimize"]:
        return module.fitness
    return module.fitness * metrics.direction(job.config["metric"])


def _evolved(session: Session, job: tables.Job, numbers: list[int]) -> list[Module]:
    table = tables.Member
    members = select(table).where(table.job_id == job.id, table.kind == "module", table.number.in_(numbers))
    return [
        Module(
            id=ids.public(job.id, "module", member.number),
            type=(name := member.genotype["type"]),
            definition=job.config["module_types"].get(name),
            config=job.config["modules"][name],
            params=member.genotype["params"],
            fitness=member.fitness,
            parent_mutation=ids.public_lineage(job.id, "module", member.genotype["parent_mutation"]),
        )
        for member in session.scalars(members)
    ]
