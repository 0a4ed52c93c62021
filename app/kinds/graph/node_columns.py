"""The columns of nodes.csv."""

from collections.abc import Callable

from app.datasets.profile import Array, Data
from app.kinds.columns import Swaps
from app.kinds.graph.inputs import COLUMN_PREFIX
from app.kinds.table.named_columns import NamedColumns


class NodeColumns(NamedColumns):
    linked = True

    def swapper(self, data: Data) -> Callable[[Swaps], dict[str, Array]]:
        """Its swaps must list every node, in order."""
        nodes, edges = super().swapper(data), {"edge_index": data.arrays["edge_index"].astype("int64")}
        return lambda swaps: {COLUMN_PREFIX + name: own for name, own in nodes(swaps).items()} | edges
