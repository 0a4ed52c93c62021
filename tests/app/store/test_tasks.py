from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from sqlalchemy import select, update

from app.settings import settings
from app.store import schema, slots, tasks
from app.store.database import reading, writing
from app.store.reconciler import Reconciler
from app.store.tables import Job, Task
from tests.support.queues import claim, job_with_tasks


@pytest.fixture(autouse=True)
def tables(either_database):
    schema.migrate()


def stored_task():
    with reading() as session:
        return session.scalars(select(Task)).one()


def test_slots_that_claim_together_get_each_task_once():
    job_with_tasks(30)
    with ThreadPoolExecutor(6) as pool:
        claimed = list(pool.map(lambda slot: [task.id for task in iter(lambda: claim(slot), None)], "abcdef"))
    assert sorted(task_id for ids in claimed for task_id in ids) == list(range(1, 31))


def test_an_idle_slot_waits_for_an_unclaimed_task_of_its_own_queue():
    job_with_tasks(1)
    claim()
    with writing() as session:
        tasks.add(session, "serve", "operation", None, [{}])
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(tasks.wait_for_one, "train")
        woke_early = wait([waiting], timeout=0.3).done
        job_with_tasks(1)
        waiting.result(timeout=10)
    assert not woke_early


def test_the_job_that_holds_the_fewest_slots_goes_next():
    huge = job_with_tasks(100)
    assert [claim().job_id for _ in range(3)] == [huge] * 3
    small = job_with_tasks(2)
    assert [claim().job_id for _ in range(3)] == [small, small, huge]


def test_an_earlier_attempt_can_neither_renew_nor_finish():
    job_with_tasks(1)
    first = claim()
    with writing() as session:
        slots.retire(session, ["slot"], "crash")
    second = claim()
    assert (second.id, second.crashes) == (first.id, 1)
    with writing() as session:
        assert not tasks.renew(session, first)
        with pytest.raises(tasks.LeaseLost):
            tasks.finish(session, first)
        tasks.finish(session, second)
    assert claim() is None


def test_after_an_outage_a_holder_gets_a_whole_lease_to_renew():
    job_with_tasks(1)
    claim()
    with writing() as session:
        session.execute(update(Task).values(lease_ends=0))
    reconciler = Reconciler()
    reconciler.run(supervised=[])
    assert stored_task().slot == "slot"
    reconciler.steady_since -= 2 * settings().lease_seconds
    reconciler.run(supervised=[])
    assert (stored_task().slot, stored_task().losses, stored_task().crashes) == (None, 1, 0)


@pytest.mark.parametrize("recycling", [True, False])
def test_a_jobs_clock_stops_without_workers_unless_they_are_only_recycling(recycling):
    job_id = job_with_tasks(1)
    with writing() as session:
        session.execute(update(Job).values(status="running", clock_at=0))
    Reconciler().run(supervised=[], recycling=recycling)
    with reading() as session:
        assert (session.get_one(Job, job_id).clock_at is not None) == recycling
