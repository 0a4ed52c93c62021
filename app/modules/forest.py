from app.errors import Invalid
from app.evolution.genes import Params
from app.modules.base import ModuleType
from app.modules.declaration import Gene
from app.modules.layers import Layer
from app.modules.values import FLAG, number, one_of, positive, whole

LOSS = one_of("auto", "squared_error", "deviance", "gamma")
CATEGORIES = one_of("one_hot", "effects", "both")


class Forest(ModuleType):
    """Gradient-boosted trees, fitted by LightGBM. A forest is a whole model."""

    name = "Forest"
    kinds = ("table", "vector")
    whole_model = True
    genes = {
        "learning_rate": Gene(positive(1), {"min": 0.03, "max": 0.2, "log": True, "stddev": 0.2}),
        "leaves": Gene(whole(2, 1024), {"min": 3, "max": 160, "log": True, "stddev": 0.35}),
        "max_depth": Gene(whole(1, 24), 12),
        "leaf_rows": Gene(whole(1, 100_000), {"min": 1, "max": 80, "log": True, "stddev": 0.4}),
        "feature_share": Gene(positive(1), {"min": 0.05, "max": 1, "step": 0.05, "stddev": 0.2}),
        "row_share": Gene(positive(1), {"min": 0.5, "max": 1, "step": 0.1, "stddev": 0.2}),
        "l2": Gene(number(0, 1e6), {"min": 0.01, "max": 50, "log": True, "stddev": 0.8}),
        "smoothing": Gene(number(0, 1e6), {"min": 1, "max": 100, "log": True, "stddev": 0.6}),
        "random_splits_flag": Gene(FLAG, 0.5),
        "categories": Gene(CATEGORIES, ["one_hot", "effects", "both"]),
        "loss": Gene(LOSS, "auto"),
    }

    def layers(self, params: Params) -> list[Layer]:
        raise Invalid("A Forest has no layers until a job has fitted it to data.")
