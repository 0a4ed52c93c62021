"""A short run of the soak test. Then each of its checks is given something to find."""

import random
import subprocess
import sys

import psutil
import pytest

from benchmarks.soak import Soak
from benchmarks.support.soak import checks, users, workload
from benchmarks.support.soak.cluster import running
from tests.support import servers

pytestmark = [
    pytest.mark.timeout(900),
    pytest.mark.skipif(not servers.INSTALLED, reason="needs Debian's postgresql and redis-server"),
]
FAULTS = 10


def test_random_faults_change_no_score_and_leave_nothing_behind(tmp_path):
    rng = random.Random(0)
    with running(tmp_path, lease=2) as cluster:
        soak = Soak(cluster, 0, [workload.recipe(kind, rng, generations=1) for kind in ("table", "graph")])
        soak.run_undisturbed()
        soak.run_disturbed(FAULTS, pause=1)
        soak.check_at_rest()
        assert soak.faults.total() == FAULTS
        assert any(name.startswith("Jobs compared") for name in soak.ledger.counts)
        assert not any(soak.findings.values()), soak.findings

        spoil_replies(soak)
        soak.check_shut_down()
        assert not any(soak.findings[name] for name in checks.AFTER_SHUTDOWN), soak.findings
        leave_things_behind(soak)
        assert all(soak.findings.values()), soak.findings


def spoil_replies(soak):
    recipe = soak.recipes[0]
    soak.cluster.rows("UPDATE candidates SET fitness = fitness + 1e-9")
    soak.operator.compare(soak.originals[recipe.name], recipe)
    with pytest.raises(users.Refused):
        soak.operator.get("/v1/jobs/none")
    soak.cluster.rows("ALTER TABLE modules RENAME TO lost")
    soak.operator.attempt("GET", "/v1/modules")


def leave_things_behind(soak):
    cluster = soak.cluster
    columns = "queue, kind, request, attempt, crashes, losses"
    cluster.rows(f"INSERT INTO tasks ({columns}) VALUES ('train', 'lost', '{{}}', 0, 0, 0)")
    cluster.rows("INSERT INTO operations VALUES ('1', 'ada', 'predict', '{}', 'running', NULL, NULL, 0)")
    model = next(cluster.storage.glob("jobs/*/models/*/model.keras"))
    model.rename(model.parents[2] / "orphan")
    (cluster.temporary / "upload").touch()
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as stray:
        cluster.seen.add(psutil.Process(stray.pid))
        soak.check(checks.AT_REST | checks.AFTER_SHUTDOWN, seconds=0)
    assert soak.findings["No task is left"].count("task lost") == 1
