"""How two owners share one training slot, and how long one waits behind the other's endless training."""

import argparse
import time

from benchmarks.support.harness import ENDLESS, print_table, running, timed
from tests.support.service import Service, until

MANY = {"dataset": "digits", "strategy": "classic", "budget": {"generations": 10_000}}


def trained(owner: Service, jobs: list[str]) -> tuple[int, float]:
    """Trainings, and their seconds."""
    candidates = [each for job in jobs for each in owner.items(f"/v1/jobs/{job}/candidates", limit=1000)]
    seconds = [each["seconds"] for each in candidates if each["seconds"]]
    return len(seconds), sum(seconds)


def divide(ada: Service, bob: Service, seconds: float) -> None:
    plans = {"12 jobs of 20 epochs": (ada, 12, 20), "1 job of 2 epochs": (bob, 1, 2)}
    jobs = {
        name: (owner, [owner.submit(MANY | {"training": {"epochs": epochs}}) for _ in range(count)])
        for name, (owner, count, epochs) in plans.items()
    }
    bob.wait(jobs["1 job of 2 epochs"][1][0], lambda job: job["best"])
    before = {name: trained(*own) for name, own in jobs.items()}
    time.sleep(seconds)
    after = {name: trained(*own) for name, own in jobs.items()}
    rows = [
        [name, after[name][0] - count, f"{after[name][1] - held:.1f}"]
        for name, (count, held) in before.items()
    ]
    print_table(["An owner with", "Trainings", "Their seconds"], rows)
    for owner, own in jobs.values():
        for job in own:
            owner.http.delete(f"/v1/jobs/{job}").raise_for_status()


def overtake(service: Service, ada: Service, bob: Service) -> None:
    until(lambda: not service.slots("spare"))
    cancelled, short = (
        bob.submit(MANY | {"training": {"epochs": 2}}),
        {"dataset": "iris", "budget": {"seconds": 15}},
    )
    bob.wait(cancelled, lambda job: job["best"])
    long = ada.submit(ENDLESS)
    until(lambda: ada.items(f"/v1/jobs/{long}/candidates", status="running"))

    def cancel() -> None:
        bob.call("POST", f"/v1/jobs/{cancelled}/cancel")
        bob.wait(cancelled, lambda job: job["model_id"])

    rows = [["From a cancel to the model, with no spare slot running yet", timed(cancel)]]
    until(lambda: not service.slots("spare"))
    job = bob.submit(short)
    rows.append(
        [
            "From a submission to the first training, likewise",
            timed(bob.wait, job, lambda job: job["started_at"]),
        ]
    )
    rows.append(["From there to the model, with a budget of 15 s", timed(bob.wait, job)])
    assert not ada.job(long)["progress"]["evaluated"] and bob.job(job)["model_id"]
    print_table(
        ["Behind another's endless training", "Seconds"], [[name, f"{took:.1f}"] for name, took in rows]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long the slot is shared")
    parser.add_argument("--clustered", action="store_true", help="use PostgreSQL and Redis")
    options = parser.parse_args()
    with running(1, clustered=options.clustered) as service:
        ada, bob = service.as_owner("ada"), service.as_owner("bob")
        divide(ada, bob, options.seconds)
        print()
        overtake(service, ada, bob)
