"""Graph data: an .npz file, a zip of nodes.csv and edges.csv, or a zip in the TU text format."""

from collections.abc import Callable
from pathlib import Path

from app.datasets import archives
from app.datasets.graphs import node_arrays, node_tables, tu
from app.datasets.options import Options
from app.datasets.profile import Data
from app.datasets.report import Report
from app.errors import Invalid

Reader = Callable[[Path, Options], tuple[Data, Report]]


def recognises(names: list[str]) -> bool:
    """Whether an archive with these members is meant as a graph, complete or not."""
    return _reader(names) is not None


def read(path: Path, options: Options) -> tuple[Data, Report]:
    with archives.open_zip(path) as archive:
        reader = _reader(archive.namelist()) or node_arrays.read
    for field in ("column_types", "ignore"):
        if getattr(options, field) and reader is not node_tables.read:
            raise Invalid("It applies to nodes.csv, and this graph has none.", field)
    return reader(path, options)


def _reader(names: list[str]) -> Reader | None:
    files = {archives.member_path(name).name.lower() for name in names}
    if "edge_index.npy" in files:
        return node_arrays.read
    if files & {"nodes.csv", "edges.csv"}:
        return node_tables.read
    if any(name.endswith("_graph_indicator.txt") for name in files):
        return tu.read
    return tu.read if any(name.endswith("_A.txt") for name in names) else None
