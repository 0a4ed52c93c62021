"""Random faults on PostgreSQL and Redis, while owners upload, train, predict, cancel and delete.

Each job is first run undisturbed. The exit status is 1 if any check finds something.
"""

import argparse
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.support.harness import print_table
from benchmarks.support.soak import checks, faults, users, workload
from benchmarks.support.soak.cluster import Cluster, running
from benchmarks.support.soak.users import Ledger, User
from benchmarks.support.soak.workload import Recipe

OWNERS = ("ada", "bob", "eve")
LEASES_TO_REST = 30
FINDINGS_SHOWN = 10


class Soak:
    def __init__(self, cluster: Cluster, seed: int, recipes: list[Recipe]) -> None:
        self.cluster, self.rng, self.recipes = cluster, random.Random(seed), recipes
        self.ledger, self.faults = Ledger(), Counter[str]()
        self.operator = self._user(cluster)
        with ThreadPoolExecutor() as pool:
            self.owners = list(map(self._user, list(pool.map(cluster.as_owner, OWNERS))))
        self.originals: dict[str, str] = {}

    def _user(self, service: Cluster) -> User:
        return User(service, self.ledger, random.Random(self.rng.random()))

    def run_undisturbed(self) -> None:
        self.originals = {recipe.name: self.operator.submit(recipe)[0] for recipe in self.recipes}
        for recipe in self.recipes:
            outcome = self.operator.outcome(self.originals[recipe.name], recipe)
            assert outcome["status"] == "succeeded", (recipe, outcome)
            self.ledger.undisturbed[recipe.name] = outcome

    def run_disturbed(self, count: int, pause: float) -> None:
        """Returns once each owner's last job has ended."""
        stopping, first = threading.Event(), self.recipes[0]
        with ThreadPoolExecutor(len(self.owners) + 1) as pool:
            working = [pool.submit(owner.work, self.recipes, stopping) for owner in self.owners]
            working.append(pool.submit(self.operator.browse, first, self.originals[first.name], stopping))
            try:
                self.faults = faults.inflict(self.cluster, self.rng, count, pause)
            finally:
                stopping.set()
        for each in working:
            each.result()
        self.cluster.await_all()

    def check(self, chosen: dict[str, checks.Check], seconds: float) -> None:
        """Cleaning up takes the service some leases, so only what is still there after `seconds` counts."""
        ends_at = time.monotonic() + seconds
        while any((found := {name: check(self.cluster) for name, check in chosen.items()}).values()):
            if time.monotonic() > ends_at:
                break
            time.sleep(0.5)
        for name, findings in found.items():
            self.ledger.findings[name] += findings

    def check_at_rest(self) -> None:
        self.check(checks.AT_REST, LEASES_TO_REST * self.cluster.lease)

    def delete_all(self) -> None:
        for user in (self.operator, *self.owners):
            user.delete_all()

    def check_shut_down(self) -> None:
        self.cluster.shut_down()
        self.check(checks.AFTER_SHUTDOWN, self.cluster.lease)

    @property
    def findings(self) -> dict[str, list[str]]:
        names = (users.SCORES, users.NO_500, users.REPLIES, *checks.AT_REST, *checks.AFTER_SHUTDOWN)
        return {name: self.ledger.findings[name] for name in names}

    def report(self) -> None:
        inflicted = [(fault.name, self.faults[fault.name]) for fault in faults.FAULTS]
        print_table(["Fault", "Times"], [*inflicted, ("All", self.faults.total())])
        print()
        print_table(["Meanwhile", "Times"], sorted(self.ledger.counts.items()))
        print()
        print_table(["Check", "Findings"], [(name, len(found)) for name, found in self.findings.items()])
        for name, found in self.findings.items():
            for finding in found[:FINDINGS_SHOWN]:
                print(f"\n{name}: {finding}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--pause", type=float, default=1.5, help="mean seconds between two faults")
    parser.add_argument("--lease", type=float, default=4, help="NEATWORK_LEASE_SECONDS")
    parser.add_argument("--recipes", type=int, default=2, help="different jobs for each kind of data")
    options, started = parser.parse_args(), time.monotonic()

    rng, home = random.Random(options.seed), Path(tempfile.mkdtemp(prefix="neatwork-soak-"))
    recipes = [workload.recipe(kind, rng, 2) for kind in workload.KINDS * options.recipes]
    print(f"The service's log and files are in {home}, which stays if anything goes wrong.\n", flush=True)
    with running(home, options.lease) as cluster:
        soak = Soak(cluster, options.seed, recipes)
        soak.run_undisturbed()
        soak.run_disturbed(options.faults, options.pause)
        soak.check_at_rest()
        soak.delete_all()
        soak.check_at_rest()
        soak.check_shut_down()
    soak.report()
    print(f"\nIt took {time.monotonic() - started:.0f} s.")
    if any(soak.findings.values()):
        sys.exit(1)
    shutil.rmtree(home)
