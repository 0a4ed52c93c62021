"""What a cluster that is at rest must not hold. Each check lists what it finds, by its own reading of SQL."""

from collections.abc import Callable

from benchmarks.support.soak.cluster import Cluster, is_alive

NAMED = """
    SELECT 'datasets/' || id || '/data.npz' FROM datasets
    UNION SELECT weights FROM evaluations WHERE weights IS NOT NULL
    UNION SELECT 'jobs/' || job_id || '/models/' || id || '/model.keras' FROM models
"""
FOLDERS = """
    SELECT 'datasets/' || id || '/' FROM datasets
    UNION SELECT 'jobs/' || job_id || '/models/' || id || '/' FROM models
    UNION SELECT 'jobs/' || job_id || '/batches/' || id || '/answers/' FROM batches
"""


def tasks(cluster: Cluster) -> list[str]:
    query = """
        SELECT 'task ' || kind FROM tasks
        UNION ALL SELECT 'open job ' || id FROM jobs WHERE status IN ('queued', 'running') OR stage > ''
        UNION ALL SELECT 'share of ' || owner FROM shares
        UNION ALL SELECT 'sweep of ' || key FROM leftovers
    """
    return _texts(cluster, query)


def operations(cluster: Cluster) -> list[str]:
    return _texts(cluster, "SELECT kind || ', ' || status FROM operations")


def files_without_rows(cluster: Cluster) -> list[str]:
    named, folders = set(_texts(cluster, NAMED)), tuple(_texts(cluster, FOLDERS))
    return [key for key in _stored(cluster) if "/." in key or not (key in named or key.startswith(folders))]


def rows_without_files(cluster: Cluster) -> list[str]:
    return sorted(set(_texts(cluster, NAMED)) - set(_stored(cluster)))


def temporary_files(cluster: Cluster) -> list[str]:
    """Once it has been shut down, as a living slot has a folder there."""
    return sorted(path.name for path in cluster.temporary.iterdir())


def processes(cluster: Cluster) -> list[str]:
    """Once it has been shut down."""
    return [f"{each.pid} {' '.join(each.cmdline())}" for each in cluster.seen if is_alive(each)]


def _stored(cluster: Cluster) -> list[str]:
    return [str(path.relative_to(cluster.storage)) for path in cluster.storage.rglob("*") if path.is_file()]


def _texts(cluster: Cluster, query: str) -> list[str]:
    return [text for (text,) in cluster.rows(query)]


Check = Callable[[Cluster], list[str]]
AT_REST: dict[str, Check] = {
    "No task is left": tasks,
    "No operation is left": operations,
    "No file lacks its row": files_without_rows,
    "No row lacks its file": rows_without_files,
}
AFTER_SHUTDOWN: dict[str, Check] = {
    "No temporary file is left": temporary_files,
    "No process is left": processes,
}
