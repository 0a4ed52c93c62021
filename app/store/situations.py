"""What the planner is told of a job."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from app.errors import Conflict
from app.evolution.state import Genome
from app.search.config import Budget
from app.search.records import Reading, Search, Situation
from app.search.trial import Candidate
from app.store import jobs, offers, slots, tables, tasks, trials
from app.store.database import now
from app.store.tables import Decision, Job, Trial

RECENT_CANDIDATES = 400
RECENT_READINGS = 30
SECONDS_TO_RESTART = 15


@dataclass(frozen=True)
class Progress:
    idle: bool
    told: list[int]


def progress(session: Session, job_id: str, search: Search | None) -> Progress:
    """The tasks are read first: a trial may arrive in between, but none can then go missing."""
    idle = not tasks.remaining(session, job_id, "train", offers.KIND)
    pending = {order.number for order in search.orders} if search else set()
    later = select(Trial.number).where(Trial.job_id == job_id, Trial.number >= min(pending, default=2**62))
    return Progress(idle, sorted(pending.intersection(session.scalars(later))))


def reading(session: Session, job: Job, present: Progress) -> Reading:
    share = max(1, slots.counts(session)["train"] // max(1, jobs.count_open(session, ~Job.is_external)))
    seconds = jobs.spent(job, now(session)).seconds
    return Reading(seconds=seconds, slots=share, idle=present.idle, told=present.told)


def recorded(session: Session, source: str, search: Search | None, present: Progress) -> Reading | None:
    """The original job's reading at this point. None until a replay has the trials that it had."""
    original, decision = (
        session.get(Job, source),
        session.get(Decision, (source, search.decisions if search else 0)),
    )
    if original and original.search and not original.search["resumed"] and decision:
        then = Reading.model_validate(decision.reading)
        if set(then.told) <= set(present.told) and present.idle >= then.idle:
            return then
        if not present.idle:
            return None
    raise Conflict("The original job was deleted or resumed, or ran on another release or kind of processor.")


def situation(session: Session, job: Job, search: Search | None, known: Reading, clock_of: str) -> Situation:
    """As of the reading. The trials' times are those of the job `clock_of`."""
    untold = {order.number for order in search.orders} - set(known.told) if search else set()
    screened = select(func.count()).where(Trial.job_id == job.id, Trial.rung == "screening")
    evaluated = session.scalars(screened.where(Trial.number.not_in(untold))).one()
    spent = jobs.spent(job, 0)
    return Situation(
        budget=Budget.model_validate(job.budget),
        spent=replace(spent, candidates=spent.candidates - job.evaluated + evaluated, seconds=known.seconds),
        slots=_slots(session, clock_of, search.decisions if search else 0, known),
        idle=known.idle,
        candidates=candidates(session, job.id, search, untold, clock_of) if search else {},
        sole=bool(job.start.get("genome")),
    )


def _slots(session: Session, job_id: str, decisions: int, known: Reading) -> int:
    """A slot that is being replaced is missing for a few seconds. The plan should still count on it."""
    recent = Decision.number.between(decisions - RECENT_READINGS, decisions - 1)
    readings = session.scalars(select(Decision.reading).where(Decision.job_id == job_id, recent))
    lately = [
        each["slots"] for each in readings if 0 <= known.seconds - each["seconds"] <= SECONDS_TO_RESTART
    ]
    return int(max([known.slots, *lately]))


def candidates(
    session: Session, job_id: str, search: Search, untold: Collection[int] = (), clock_of: str | None = None
) -> dict[int, Candidate]:
    """The recent ones, and all that still have weights or orders; without the `untold` trials."""
    first = min(
        [search.last_candidate - RECENT_CANDIDATES, *(n for each in search.generations for n in each[:1])]
    )
    kept = session.execute(
        select(Trial.number, Trial.candidate).where(Trial.job_id == job_id, Trial.weights > "")
    )
    older = {candidate for number, candidate in kept if number not in untold}
    older = {number for number in older | {order.candidate for order in search.orders} if number < first}
    genomes = _genomes(session, job_id, {*older, *range(max(1, first), search.last_candidate + 1)})
    found = {number: Candidate(number, *genomes[number]) for number in sorted(genomes)}
    theirs, residuals = (
        (Trial.candidate >= first) | Trial.candidate.in_(older),
        trials.residuals(session, job_id),
    )
    own = (
        select(Trial)
        .where(Trial.job_id == job_id, theirs)
        .options(undefer(Trial.order))
        .order_by(Trial.number)
    )
    clocks = select(Trial.number, Trial.seconds, Trial.setup_seconds).where(
        Trial.job_id == (clock_of or job_id), theirs
    )
    times = {number: both for number, *both in session.execute(clocks)}
    for row in session.scalars(own):
        if row.number not in untold:
            trial = trials.brief(row)
            trial.residuals, (trial.seconds, trial.setup_seconds) = (
                residuals.get(row.number),
                times[row.number],
            )
            found[row.candidate].trials.append(trial)
    return found


@lru_cache(maxsize=8)
def _remembered(job_id: str) -> dict[int, tuple[Genome, str]]:
    """Genomes never change, and parsing them would be most of a decision's cost."""
    return {}


def _genomes(session: Session, job_id: str, numbers: set[int]) -> dict[int, tuple[Genome, str]]:
    known, table = _remembered(job_id), tables.Candidate
    for number in known.keys() - numbers:
        del known[number]
    query = select(table.number, table.genome, table.digest).where(table.job_id == job_id)
    for number, genome, digest in session.execute(query.where(table.number.in_(numbers - known.keys()))):
        known[number] = Genome.model_validate(genome), digest
    return known
