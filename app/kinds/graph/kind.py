"""Graphs, from an .npz file, a zip of nodes.csv and edges.csv, or a zip in the TU text format."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from app.datasets import archives, dependence
from app.datasets.options import Options
from app.datasets.profile import HELD_OUT_FILES, Array, Data, Profile
from app.datasets.report import Report
from app.errors import Invalid
from app.kinds.base import File, Kind, PredictionForm, refuse
from app.kinds.columns import Columns
from app.kinds.graph import designs, input_files, node_arrays, node_tables, tu
from app.kinds.graph import inputs as graph_inputs
from app.kinds.graph.example import example
from app.kinds.graph.node_columns import NodeColumns
from app.kinds.preset import Preset


class Graph(Kind):
    name = "graph"
    formats = ("npz", "zip", "packed text")
    pipeline_name = "app.kinds.graph.pipeline:GraphPipeline"
    has_edges = True

    def reads(self, file: File) -> bool:
        """An archive that is meant as a graph, complete or not."""
        return super().reads(file) and _reader(file.path) is not None

    def read(self, file: File, options: Options, held_out: dict[int, File]) -> tuple[Data, Report]:
        for role in held_out:
            raise Invalid(
                "A graph's validation and test rows are marked in its own file.", HELD_OUT_FILES[role]
            )
        refuse(options, ("group", "time", "weight"), "It applies to tables, and the file holds a graph.")
        if (reader := _reader(file.path) or node_arrays.read) is not node_tables.read:
            refuse(options, ("column_types", "ignore"), "It applies to nodes.csv, and this graph has none.")
        data, report = reader(file.path, options)
        return dependence.with_split(data, dependence.Ties(), options, rows_are_x=False), report

    def preset(self, profile: Profile) -> Preset:
        return designs.preset(profile)

    def columns(self, profile: Profile) -> Columns | None:
        return NodeColumns(profile) if profile.columns else None

    def parse(self, profile: Profile, inputs: list[Any]) -> dict[str, Array]:
        return graph_inputs.parse(profile, inputs)

    def inputs_from(self, file: File, profile: Profile, options: Options) -> list[Any]:
        if not self.reads(file):
            raise Invalid(f"Its format is {file.format}, and the model takes a graph in the upload's format.")
        return input_files.from_file(file.path, profile, options)

    def form(self, profile: Profile) -> PredictionForm:
        named = profile.graphs and profile.graphs.node_id is not None
        tables = '{"nodes": [rows of nodes.csv], "edges": [rows of edges.csv]}'
        arrays = """{"x": [each node's features], "edge_index": [[sources], [targets]]}"""
        return PredictionForm(
            widget="json", hint=f"One graph: {tables if named else arrays}", example=example(profile)
        )

    def files_to_predict(self, folder: Path, files: Iterable[Path]) -> list[Path]:
        return [folder]

    def answer_names(self, profile: Profile, inputs: list[Any]) -> dict[str, list[str]]:
        """In a node task, a prediction is for a node. These are their ids, or else their positions."""
        if not profile.graphs or profile.graphs.level != "node":
            return {}
        names = []
        for graph in inputs:
            nodes = graph.get("nodes", graph.get("x")) if isinstance(graph, dict) else None
            if isinstance(nodes, dict):  # Sparse features.
                nodes = list(range(len(self.parse(profile, [graph])["graph"])))
            for at, node in enumerate(nodes if isinstance(nodes, list) else []):
                names.append(str(node.get(profile.graphs.node_id, at) if isinstance(node, dict) else at))
        return {"node": names}


def _reader(path: Path) -> Callable[[Path, Options], tuple[Data, Report]] | None:
    with path.open("rb") as file:
        if file.read(2) == archives.GZIP:
            return None
    with archives.open_zip(path) as archive:
        names = archive.namelist()
    files = {archives.member_path(name).name.lower() for name in names}
    if "edge_index.npy" in files:
        return node_arrays.read
    if files & {"nodes.csv", "edges.csv"}:
        return node_tables.read
    in_tu = any(name.endswith("_graph_indicator.txt") for name in files) or any(
        name.endswith("_A.txt") for name in names
    )
    return tu.read if in_tu else None


KIND = Graph()
