"""What a job's model and a downloaded one can both do."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from neatwork.answers import LISTS, Answers, in_requests, most_in_a_request, replies, warning_lines
from neatwork.errors import InputWarning, InvalidInput
from neatwork.progress import Display, Step
from neatwork.replies import Json, given

if TYPE_CHECKING:
    import pandas as pd


class Predictor(ABC):
    @property
    @abstractmethod
    def description(self) -> Json:
        """The model's `target`, `labels` and `inputs`, and in `profile` how its data was read."""

    @abstractmethod
    def _reply(self, request: Json) -> Json: ...

    def _display(self) -> Display:
        return Display()

    def predict(self, data: Any, *, threshold: float | None = None) -> "pd.Series[Any] | pd.DataFrame":
        """A label or a number for each row, as a Series with the data's index.

        `data` holds raw values, as in training: a DataFrame with the model's columns in any order, one dict
        or a list of them, an array, or the path of a file, an image or a folder of images. Values unlike
        those that the model learnt from get an answer and an `InputWarning`. With two classes, the second is
        predicted where its probability is above `threshold`. Several targets give a DataFrame.
        """
        from neatwork.data import outputs

        answers, index = self._answered(data, threshold=threshold)
        return outputs.predictions(answers, self.description["target"], index)

    def predict_proba(self, data: Any) -> "pd.DataFrame":
        """Calibrated probabilities, with a column for each label. `data` is as for `predict`."""
        from neatwork.data import outputs

        answers, index = self._answered(data, "probabilities")
        if not answers.probabilities:
            raise InvalidInput("The model predicts numbers, not classes. Use predict or predict_interval.")
        return outputs.probabilities(answers, index)

    def predict_interval(self, data: Any) -> "pd.DataFrame":
        """For regression, the columns `low` and `high`, between which 90% of true values should lie."""
        from neatwork.data import outputs

        answers, index = self._answered(data, "intervals")
        if not answers.intervals:
            raise InvalidInput("The model has no intervals. They need a regression with 19 validation rows.")
        return outputs.intervals(answers, index)

    def explain_rows(self, data: Any) -> "pd.DataFrame":
        """For each row of a table, the columns that moved its prediction most, largest first.

        Each line has the row's index, a `column`, its `value`, and its `effect`: on the probability of the
        label in `prediction`, or in the target's units. A row's effects lead there from `base_value`, which
        is what typical rows get.
        """
        from neatwork.data import outputs

        answers, index = self._answered(data, "contributions", "base_values", explain=True)
        return outputs.contributions(answers, index)

    def answer(
        self, inputs: Iterable[Any], *, threshold: float | None = None, explain: bool = False
    ) -> Answers:
        """The HTTP API's own reply, for any number of `inputs` in its JSON form."""
        return self._answers(inputs, LISTS, given(threshold=threshold, explain=explain or None))

    def _answers(self, inputs: Iterable[Any], lists: Collection[str], options: Json) -> Answers:
        """Only these `lists` are filled: a million rows' probabilities may not fit in memory."""
        answers = Answers.of(profile := self.description["profile"])
        requests = in_requests(inputs, most_in_a_request(profile, "explain" in options))
        self._collect(answers, requests, lists, options)
        if not answers.predictions:
            raise InvalidInput("It holds nothing to predict.", "data")
        return answers

    def _collect(
        self, answers: Answers, requests: Iterator[list[Any]], lists: Collection[str], options: Json
    ) -> None:
        with self._display().bar() as show:
            for inputs in requests:
                show(Step("Predicting", detail=f"{(done := len(answers.predictions)):,} done"))
                for reply in replies(lambda part: self._reply({"inputs": part} | options), inputs, done):
                    answers.add(reply, lists)

    def _answered(self, data: Any, *lists: str, **options: Any) -> tuple[Answers, Any]:
        answers, index = self._with_index(data, {"predictions", *lists}, given(**options))
        for line in warning_lines(answers.warnings, len(answers.predictions)):
            warnings.warn(line, InputWarning, stacklevel=3)
        return answers, index

    def _with_index(self, data: Any, lists: Collection[str], options: Json) -> tuple[Answers, Any]:
        from neatwork.data import inputs

        read = inputs.read(data, self.description["profile"])
        return self._answers(read.items, lists, options), read.index
