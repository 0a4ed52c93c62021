import heapq
from collections import Counter

import pytest
from sqlalchemy import delete, select

from app.store import schema, shares, spares, tasks
from app.store.database import reading, writing
from app.store.tables import Share, Task
from tests.support.queues import age_tasks, claim, job_with_tasks, report


@pytest.fixture(autouse=True)
def tables(either_database):
    schema.migrate()


def finish(task, seconds):
    with writing() as session:
        tasks.finish(session, task)
        shares.charge(session, task, seconds)
        shares.level(session)


def work(until, slots=1, queue="train"):
    """On a made-up clock. Returns the seconds of each owner and each job."""
    clock, running, held = 0, [], Counter()
    while clock < until:
        while len(running) < slots:
            task = claim(queue=queue)
            heapq.heappush(running, (clock + task.request["seconds"], task.id, task))
        clock, _, task = heapq.heappop(running)
        finish(task, task.request["seconds"])
        held.update(dict.fromkeys((task.owner, task.job_id), task.request["seconds"]))
    return held


def lasting(seconds, owner):
    return job_with_tasks(60, owner, request={"seconds": seconds})


@pytest.mark.parametrize("slots", [1, 3])
def test_an_owner_with_many_long_trainings_holds_slots_no_longer_than_another(slots):
    for _ in range(12):
        lasting(6, "ada")
    lasting(2, "bob")
    held = work(until=72 / slots, slots=slots)
    assert abs(held["ada"] - held["bob"]) <= 6 * slots and held["bob"] >= 30


def test_an_owners_jobs_share_its_time():
    slow, quick, _ = lasting(6, "ada"), lasting(2, "ada"), lasting(6, "bob")
    held = work(until=96)
    assert abs(held[slow] - held[quick]) <= 6 and abs(held["ada"] - held["bob"]) <= 6


def test_tasks_without_a_job_are_divided_by_owner_too():
    with writing() as session:
        for owner in ("ada", "bob"):
            tasks.add(session, "serve", "operation", None, [{"seconds": 1}] * 20, owner)
    held = work(until=10, queue="serve")
    assert held["ada"] == held["bob"] == 5


def test_time_alone_is_no_debt_and_time_away_no_credit():
    lasting(5, "ada")
    work(until=50)
    lasting(5, "bob")
    held = work(until=20)
    assert held["ada"] == held["bob"] == 10


def test_a_job_keeps_its_place_while_its_next_trainings_are_planned():
    lasting(50, "ada")
    planned = job_with_tasks(0, "bob")
    with writing() as session:
        tasks.add(session, "control", "advance", planned, [{}])
    work(until=50)
    with writing() as session:
        tasks.add(session, "train", "train", planned, [{"seconds": 5}] * 20)
    assert work(until=40) == {"bob": 40, planned: 40}


def test_shares_are_forgotten_with_the_last_task():
    lasting(5, "ada"), lasting(1, "bob")
    work(until=5)
    with writing() as session:
        assert session.scalars(select(Share)).all()
        session.execute(delete(Task))
        shares.level(session)
        assert not session.scalars(select(Share)).all()


def behind_a_long_training():
    report("regular")
    job_with_tasks(5, "ada")
    claim("regular")
    age_tasks(60)


def for_spares():
    with reading() as session:
        return [turn.job_id for turn in spares.turns(session)]


def claim_spare(slot):
    report(slot, spares.QUEUE)
    with writing() as session:
        task = tasks.claim(session, "train", slot, spares.turns(session))
    age_tasks(60)
    return task


def make_way(*slots, for_a_delivery=False):
    with writing() as session:
        task = spares.make_way(session, list(slots), for_a_delivery=for_a_delivery)
    return task and task.job_id


def test_spare_slots_are_for_deliveries_overdue_jobs_and_owners_without_a_slot():
    behind_a_long_training()
    timed = {"request": {"deadline": 50, "replays": None}, "status": "running"}
    job_with_tasks(1, "ada", elapsed=10, **timed)
    assert for_spares() == []
    overdue, other = job_with_tasks(1, "ada", elapsed=51, **timed), job_with_tasks(1, "bob")
    delivering = job_with_tasks(1, "ada", "deliver")
    assert for_spares() == [delivering, other, overdue]
    report("idle")
    assert for_spares() == []


def test_a_training_gives_way_only_on_a_spare_slot_and_only_once():
    behind_a_long_training()
    long = job_with_tasks(3, "bob")
    first = claim_spare("spare")
    short = job_with_tasks(1, "eve")
    assert make_way("spare") == long
    assert for_spares() == [short]
    assert claim_spare("spare").job_id == short
    again = claim("another regular")
    assert (again.id, again.crashes, again.losses) == (first.id, 0, 0)


def test_a_short_timed_job_gives_way_last_and_only_to_a_delivery():
    behind_a_long_training()
    long = job_with_tasks(1, "bob")
    claim_spare("one")
    short = job_with_tasks(1, "eve", budget={"seconds": 30})
    claim_spare("two")
    assert make_way("one", "two", for_a_delivery=True) == long
    assert make_way("two") is None
    assert make_way("two", for_a_delivery=True) == short
    assert for_spares() == [short]


def test_one_of_an_owners_batches_need_not_wait_for_that_owners_training():
    behind_a_long_training()
    with writing() as session:
        tasks.add(session, "train", "predict", None, [{}, {}], "ada")
    assert claim_spare("spare").kind == "predict"
    assert for_spares() == []
