"""A job's state and its genomes in TFNE's JSON."""

from fastapi import Response
from sqlalchemy.orm import Session

from app.api.candidates import find_candidate
from app.api.guard import Owner, v1_router
from app.datasets.profile import Profile
from app.errors import Conflict
from app.evolution.state import Genome
from app.search.config import JobConfig
from app.search.records import Search
from app.store import jobs, tables
from app.store.database import reading
from app.tfne.exporting import Candidate, Exporter
from app.tfne.formats import GenotypeFile, StateFile

router = v1_router("tfne")


@router.get("/jobs/{job_id}/tfne-state", summary="Export the population as a TFNE state backup")
def export_state(job_id: str, owner: Owner, response: Response) -> StateFile:
    """The job's latest generation. A new job takes it as `tfne_state`."""
    with reading() as session:
        job = jobs.get(session, owner, job_id)
        search, best = _search(job), _best(session, job)
        file = _exporter(job, search).state(search.evolution, best, search.last_candidate)
    _name_file(response, f"tfne_state_backup_gen_{search.evolution.generation}.json")
    return file


@router.get(
    "/jobs/{job_id}/candidates/{candidate_id}/tfne-genotype", summary="Export a candidate as a TFNE genotype"
)
def export_genotype(job_id: str, candidate_id: str, owner: Owner, response: Response) -> GenotypeFile:
    """A new job takes it as `tfne_genotype`."""
    with reading() as session:
        row, job = find_candidate(session, owner, job_id, candidate_id), jobs.get(session, owner, job_id)
        file = _exporter(job, _search(job)).genotype(_candidate(job, row))
    _name_file(response, f"genome_{file.genome_id}_genotype.json")
    return file


def _search(job: tables.Job) -> Search:
    if job.search is None:
        raise Conflict(f"The job has no population yet; its status is {job.status}.")
    return Search.model_validate(job.search)


def _exporter(job: tables.Job, search: Search) -> Exporter:
    config, profile = JobConfig.model_validate(job.config), Profile.model_validate(job.profile)
    return Exporter(config, profile, search.evolution.markings)


def _best(session: Session, job: tables.Job) -> Candidate | None:
    if job.best is None:
        return None
    return _candidate(job, session.get_one(tables.Candidate, (job.id, job.best["number"])))


def _candidate(job: tables.Job, row: tables.Candidate) -> Candidate:
    """Exports count generations on from an imported state's."""
    imported = job.start.get("state") or {"generation": 0}
    return Candidate(
        number=row.number,
        generation=imported["generation"] + row.generation,
        genome=Genome.model_validate(row.genome),
        score=row.score,
        shapes={node["id"]: node["output_shape"] for node in row.network["nodes"]} if row.network else {},
    )


def _name_file(response: Response, name: str) -> None:
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
