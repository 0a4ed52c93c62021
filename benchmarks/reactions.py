"""How soon a cluster reacts to cancelling, SIGTERM and a frozen Redis."""

import argparse
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.support.harness import ENDLESS, print_table, timed
from tests.support import servers
from tests.support.deployment import Deployment, runs
from tests.support.service import until

QUICK = {"dataset": "iris", "strategy": "classic", "training": {"epochs": 1}, "budget": {"candidates": 2}}


def held(cluster):
    return cluster.rows("SELECT id FROM tasks WHERE queue = 'train' AND slot IS NOT NULL")


def start_training(cluster):
    cluster.settle()
    job_id = cluster.submit(ENDLESS)
    until(lambda: len(held(cluster)) == 2)
    time.sleep(3)
    return job_id


def cancel_training(cluster):
    job_id, following = start_training(cluster), cluster.submit(QUICK)

    def cancel():
        cluster.call("POST", f"/v1/jobs/{job_id}/cancel")
        cluster.wait(following, lambda job: job["started_at"])

    return timed(cancel)


def cancel_hung(cluster):
    cluster.settle()
    with cluster.gate.during("closed"):
        job_id = cluster.submit(ENDLESS | {"modules": {"Gated": {}}})
        stuck = cluster.gate.hold("training", count=2)

        def cancel():
            cluster.call("POST", f"/v1/jobs/{job_id}/cancel")
            until(lambda: not any(map(runs, stuck)), pause=0.02)

        return timed(cancel)


def terminate(cluster):
    start_training(cluster)
    for role in ("first", "second"):
        cluster.processes[role].terminate()
    return timed(lambda: until(lambda: not held(cluster), pause=0.02))


def post_to_frozen_redis(cluster, redis):
    redis.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(10) as pool:
        return max(pool.map(lambda _: timed(lambda: cluster.submit(QUICK)), range(60)))


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with servers.Postgres() as postgres, servers.Redis() as redis, tempfile.TemporaryDirectory() as home:
        with Deployment(Path(home), servers.cluster_environment(postgres, redis)) as cluster:
            seconds = {
                "From a cancellation until the next job trains": cancel_training(cluster),
                "From a cancellation until hung slots have ended": cancel_hung(cluster),
                "From SIGTERM until the work is queued again": terminate(cluster),
                "The slowest of 60 POSTs while Redis is frozen": post_to_frozen_redis(cluster, redis),
            }
        print_table(["Reaction", "Seconds"], [[name, f"{value:.2f}"] for name, value in seconds.items()])
