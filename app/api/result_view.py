"""A delivered model's result as the API shows it."""

from typing import Any

from pydantic import BaseModel, Field

from app.datasets.profile import Label, Split


class ConfusionMatrix(BaseModel):
    labels: list[Any]
    counts: list[list[int]] = Field(description="A row for each true label, a column for each predicted one.")


class Residuals(BaseModel):
    actual: list[float]
    predicted: list[float]


class ClassResult(BaseModel):
    label: Label
    precision: float | None = Field(description="Null if the label was never predicted.")
    recall: float | None = Field(description="Null if no test row has it.")
    rows: int


class Importance(BaseModel):
    column: str
    importance: float = Field(description="How much `importance_metric` falls when the column is shuffled.")
    deviation: float = Field(description="The standard error of that.")


class Baselines(BaseModel):
    """Test scores in the job's metric."""

    constant: float
    linear: float | None = Field(description="Of a plain linear or logistic model.")


class TargetResult(BaseModel):
    target: str
    metric: str
    test: float | None = Field(description="Null if the test rows all have one value of this target.")
    baseline: float | None
    test_metrics: dict[str, float]
    threshold: float | None = None
    classes: list[ClassResult] | None = None
    interval_coverage: float | None = None
    confusion_matrix: ConfusionMatrix | None = None
    residuals: Residuals | None = None


class Part(BaseModel):
    candidate: str
    type: str = Field(description="`network`, or the type of a module that is a whole model.")
    weight: float
    members: int = Field(description="Each left out other rows.")
    parameters: int
    trees: int
    pretrained: str | None = Field(None, description="The frozen network under it, which `parameters` omits.")
    trials: list[int] = Field(description="The `number` of each one's order.")


class Result(BaseModel):
    metric: str
    validation: float = Field(description="The model's score on rows that its members left out.")
    test: float
    test_interval: tuple[float, float] | None = Field(None, description="A 95% interval of `test`.")
    test_new_groups: float | None = Field(
        None, description="The score on values of `split.entity` that training never saw."
    )
    split: Split | None = None
    threshold: float | None = Field(
        None, description="Of two labels, the second is predicted where its probability is above this."
    )
    baseline: float = Field(description="The test score of always predicting the training split's average.")
    baselines: Baselines | None = None
    importance: list[Importance] | None = Field(
        None, description="Largest first. If the budget had no time for it, the model's explanation has it."
    )
    importance_metric: str | None = Field(None, description="`r2` or `brier_skill`.")
    classes: list[ClassResult] | None = None
    interval_coverage: float | None = Field(
        None, description="The share of the test rows that lie inside their 90% interval."
    )
    test_rows: int
    test_metrics: dict[str, float]
    candidate: str = Field(description="The one with the most weight in the model.")
    composition: list[Part] | None = Field(
        None, description="What the model is made of, the weightiest first."
    )
    members: int = Field(description="How many networks, forests and probes the model averages.")
    parameters: int
    confusion_matrix: ConfusionMatrix | None = None
    residuals: Residuals | None = None
    targets: list[TargetResult] | None = Field(None, description="Each one's scores, if there are several.")
