"""A model's explanation, and a prediction's, as the API shows them."""

from pydantic import BaseModel, Field

from app.api.result_view import Baselines, Importance
from app.datasets.profile import ColumnType, Label


class Curve(BaseModel):
    label: Label = Field(description="The class whose probability it follows, or the target's name.")
    means: list[float] = Field(description="The mean prediction for each of the `values`.")


class Effect(BaseModel):
    column: str
    type: ColumnType
    values: list[Label]
    curves: list[Curve]


class CalibrationBin(BaseModel):
    """Test rows with about the same probability of the second label, or of the likeliest among more."""

    predicted: float
    observed: float
    rows: int


class Threshold(BaseModel):
    """On validation rows, if the second label is predicted above this probability."""

    threshold: float
    precision: float | None
    recall: float | None
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Explanation(BaseModel):
    """What does not apply is null."""

    importance: list[Importance] | None
    importance_metric: str | None
    baselines: Baselines
    effects: list[Effect] | None
    calibration: list[CalibrationBin] | None
    thresholds: list[Threshold] | None
    notes: list[str] = Field(description="What is missing, and why.")


class Contribution(BaseModel):
    column: str
    value: Label | None
    effect: float = Field(description="On the predicted label's probability, or in the target's units.")
