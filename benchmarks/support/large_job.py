"""A job of many candidates, made by copying the rows of a small real one."""

import math

from sqlalchemy import func, insert, select, update

from app.store.tables import Candidate, Generation, Job, Member, Trial

PER_GENERATION = 10


def classic(generations, candidates):
    genomes = math.gcd(candidates, 4)
    return {
        "dataset": "iris",
        "strategy": "classic",
        "budget": {"generations": generations},
        "population": {"blueprints": candidates // genomes, "genomes_per_blueprint": genomes},
        "training": {"epochs": 1},
    }


def grow(service, candidates):
    """Copy the only job's generations, with new scores and sizes, until it has this many candidates."""
    with service.database.begin() as connection:
        while (stored := connection.scalar(select(func.count()).select_from(Candidate))) < candidates:
            have, count = stored // PER_GENERATION, min(stored, candidates - stored) // PER_GENERATION
            members = connection.scalar(select(func.max(Member.number)))
            number = Candidate.number + stored
            score = number * 7919 % 10_007 / 10_007.0
            varied = {"score": score, "fitness": score, "parameters": number * 104_729 % 100_003}
            shifts = {
                Candidate: (Candidate.generation < count, {"number": stored, "generation": have}),
                Trial: (
                    Trial.candidate <= count * PER_GENERATION,
                    {"number": stored, "candidate": stored},
                ),
                Member: (Member.generation < count, {"number": members, "generation": have}),
                Generation: (Generation.number < count, {"number": have}),
            }
            for table, (which, shift) in shifts.items():
                columns = {column.name: column for column in table.__table__.columns}
                columns |= {name: columns[name] + by for name, by in shift.items()}
                columns |= varied if table is Candidate else {}
                connection.execute(insert(table).from_select(columns, select(*columns.values()).where(which)))
        connection.execute(update(Job).values(evaluated=stored, generation=stored // PER_GENERATION))
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have while the job ran.
