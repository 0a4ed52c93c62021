import re
from collections.abc import Iterable

from app.errors import Invalid, quoted
from app.evolution.genes import GeneSet, Params
from app.modules.base import DROPOUT_GENES, MERGE_METHOD, Context, ModuleType, dropout
from app.modules.declaration import Gene, gene_set
from app.modules.graph_layers import AGGREGATIONS, TRANSFORMATIONS, res_gated_graph_conv
from app.modules.layers import Tensor, through
from app.modules.values import WIDTH, Schema, one_of

FUNCTION_GENES = ("gating_activation", "activation", "aggregation")
PREDICATE = "[a-z][A-Za-z0-9_]*"


def _in_either_case(names: Iterable[str]) -> Schema:
    return one_of(*names, *map(str.upper, names))


def _as_printed(params: Params) -> Params:
    """NeuraLogic's LEAKY_RELU is `leakyrelu` in its text, and its parser knows no other spelling."""
    return params | {name: params[name].lower().replace("_", "") for name in FUNCTION_GENES}


class _CaseBlindGenes(GeneSet):
    def distance(self, a: Params, b: Params) -> float:
        return super().distance(_as_printed(a), _as_printed(b))


class ResGatedGraphConv(ModuleType):
    """A residual gated graph convolution (Bresson and Laurent, 2017), then optional dropout."""

    name = "ResGatedGraphConv"
    kinds = ("graph",)
    genes = {
        "merge_method": MERGE_METHOD,
        "out_channels": Gene(WIDTH, {"min": 8, "max": 128, "step": 8, "log": True, "stddev": 0.2}),
        "gating_activation": Gene(_in_either_case(TRANSFORMATIONS), "sigmoid"),
        "activation": Gene(_in_either_case(TRANSFORMATIONS), "identity"),
        "aggregation": Gene(_in_either_case(AGGREGATIONS), "sum"),
        **DROPOUT_GENES,
    }

    def space(self) -> GeneSet:
        return _CaseBlindGenes(gene_set(self.genes, self.config).domains)

    def apply(self, x: Tensor, params: Params, context: Context) -> Tensor:
        if len(x.shape) != 2:
            raise Invalid(f"{self.name} needs one vector for each node, not the shape {x.shape[1:]}.")
        functions = {name: params[name] for name in FUNCTION_GENES}
        convolved = res_gated_graph_conv(x, context.edges, params["out_channels"], **functions)
        return through(convolved, dropout(params))

    def rules(
        self, params: Params, in_channels: int, output_name: str, feature_name: str, edge_name: str
    ) -> list[str]:
        """The layer as NeuraLogic prints it. The weights appear in the order W3, W4, W1, W2."""
        _check_predicates({"output_name": output_name, "feature_name": feature_name, "edge_name": edge_name})
        params = _as_printed(params)
        gate, edge = f"{output_name}__gate", re.sub("^_", "*", edge_name)
        weighted = f"{{{params['out_channels']}, {in_channels}}} {feature_name}"
        product = f"transformation=identity, combination=elproduct, aggregation={params['aggregation']}"
        return [
            f"{gate}(I, J) :- {weighted}(I), {weighted}(J). [transformation=identity]",
            f"{gate}/2 [transformation={params['gating_activation']}]",
            f"{output_name}(I) :- {weighted}(I). [transformation=identity]",
            f"{output_name}(I) :- {gate}(I, J), {weighted}(J), {edge}(J, I). [{product}]",
            f"{output_name}/1 [transformation={params['activation']}]",
        ]


def _check_predicates(names: dict[str, str]) -> None:
    taken = {f"{names['output_name']}__gate"}
    for field, name in names.items():
        bare = name.removeprefix("_") if field == "edge_name" else name
        if not re.fullmatch(PREDICATE, bare):
            raise Invalid(
                f"{quoted(name)} is not a predicate. Use a lower-case letter, then letters, digits and _. "
                "Only the edges' name may start with one _, which marks a predicate without a value.",
                field,
            )
        if bare in taken:
            raise Invalid(f"{quoted(name)} already names another predicate of these rules.", field)
        taken.add(bare)
