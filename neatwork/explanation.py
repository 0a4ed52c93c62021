"""What a model has learnt, as tables, text and charts."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from neatwork.errors import Unavailable
from neatwork.replies import Json
from neatwork.words import count, plain, score

LEADING_COLUMNS = 10
MOST_CLASSES = 20
SHOWN_VALUES = 5
SHOWN_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
CHARTS_IN_A_ROW = 3


class Explanation:
    """What `Job.explain` gives. Print it for a summary, or `plot` it. A table that does not apply is empty.

    `notes` has any warnings. `result` is the job's result, and `json` the service's explanation, whole.
    """

    def __init__(self, result: Json, json: Json, notes: list[str]) -> None:
        self.result, self.json, self.notes = result, json, notes + json["notes"]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    @property
    def scores(self) -> "pd.Series[float]":
        """Test scores of the `model`, of a plain `linear` model, and of a `constant` guess."""
        baselines = self.json["baselines"]
        scores = {"model": self.result["test"]} | {name: baselines[name] for name in ("linear", "constant")}
        return pd.Series(scores, name=self.result["metric"], dtype="float64")

    @property
    def importance(self) -> pd.DataFrame:
        """By column, largest first: how much worse the model gets on held-out rows when it is shuffled."""
        return _table(self.json["importance"], "column", "importance", "deviation")

    @property
    def effects(self) -> dict[str, pd.DataFrame]:
        """For each leading column, the mean prediction or probability as it alone takes each value."""
        return {
            each["column"]: pd.DataFrame(
                {curve["label"]: curve["means"] for curve in each["curves"]},
                pd.Index(each["values"], name=each["column"]),
            )
            for each in self.json["effects"] or []
        }

    @property
    def classes(self) -> pd.DataFrame:
        """By label: `precision`, `recall` and `rows` on the test split."""
        return _table(self.result.get("classes"), "label", "precision", "recall", "rows")

    @property
    def calibration(self) -> pd.DataFrame:
        """By `predicted` probability: the `observed` share, and how many `rows` that is of."""
        return _table(self.json["calibration"], "predicted", "observed", "rows")

    @property
    def thresholds(self) -> pd.DataFrame:
        """For two classes, what each threshold would give. `predict(data, threshold=...)` applies one.

        It is on the second label's probability. `other_precision` and `other_recall` are the first label's.
        """
        counts = ("true_positives", "false_positives", "false_negatives", "true_negatives")
        table = _table(self.json["thresholds"], "threshold", "precision", "recall", *counts)
        right = table["true_negatives"].astype("float64")
        return table.assign(
            other_precision=right / (right + table["false_negatives"]),
            other_recall=right / (right + table["false_positives"]),
        )

    def plot(self) -> Any:
        """A matplotlib Figure of the importances, the effects, and any calibration and thresholds."""
        try:
            from matplotlib import patches, pyplot, rc_context
        except ImportError as error:
            raise Unavailable("Charts need matplotlib: pip install matplotlib") from error
        charts = list(self._charts())
        rows = math.ceil(len(charts) / CHARTS_IN_A_ROW)
        with rc_context({"text.parse_math": False}):  # Dollar signs in a name are not a formula.
            figure = pyplot.figure(figsize=(12, 3.2 * rows), layout="constrained")
            for at, (table, options) in enumerate(charts, 1):
                axes = table.plot(ax=figure.add_subplot(rows, CHARTS_IN_A_ROW, at), **options)
                if options.get("kind") == "barh":
                    axes.locator_params("x", nbins=4)
            if len(colours := self._colours()) > 1:
                keys = [patches.Patch(color=colour) for colour in colours.values()]
                figure.legend(
                    keys,
                    list(map(str, colours)),
                    loc="outside lower center",
                    ncols=CHARTS_IN_A_ROW,
                    title="Effects on",
                )
        return figure

    def _colours(self) -> dict[Any, str]:
        """Each label has the same one in all effect curves."""
        labels = dict.fromkeys(label for curves in self.effects.values() for label in curves)
        return {label: f"C{at}" for at, label in enumerate(labels)}

    def _charts(self) -> Iterator[tuple[Any, Json]]:
        scores = self.scores.dropna()[::-1].rename(lambda name: f"{name}: {score(self.scores[name])}")
        yield scores, {"kind": "barh", "title": f"Test {self.result['metric']}", "xlabel": self._interval()}
        if len(importance := self.importance[:LEADING_COLUMNS][::-1]):
            title = f"Importance ({self.json['importance_metric']})"
            yield importance["importance"], {"kind": "barh", "xerr": importance["deviation"], "title": title}
        yield from self._effect_charts()
        if len(calibration := self.calibration):
            lines = calibration[["observed"]].assign(perfect=calibration.index)
            yield lines, {"style": ["o-", ":"], "title": "Calibration"}
        if len(thresholds := self.thresholds):
            yield thresholds[["precision", "recall"]].astype("float64"), {"title": "Thresholds"}

    def _effect_charts(self) -> Iterator[tuple[Any, Json]]:
        """All are on one scale, so that a column which does little looks so."""
        if not (colours := self._colours()):
            return
        ends = _limits([mean for curves in self.effects.values() for mean in curves.to_numpy().flat])
        measure = f"Mean {self._measure(next(iter(colours)))}" if len(colours) == 1 else "Mean"
        for each, curves in zip(self.json["effects"] or [], self.effects.values(), strict=True):
            if each["type"] == "date":
                curves.index = pd.to_datetime(curves.index, format="ISO8601")
            kind, axis = ("barh", "x") if each["type"] in ("category", "boolean") else ("line", "y")
            scale = {f"{axis}label": measure, f"{axis}lim": ends}
            style = {"kind": kind, "color": [colours[label] for label in curves], "legend": False}
            yield curves, {"title": f"Effect of {each['column']}"} | scale | style

    def _measure(self, label: Any) -> str:
        return f"{'probability' if self.json['calibration'] else 'prediction'} of {plain(label)}"

    def _interval(self) -> str:
        ends = " to ".join(map(score, self.result["test_interval"] or []))
        return f"95% interval {ends}" * bool(ends)

    def _lines(self) -> Iterator[str]:
        yield from self._scores_in_words()
        if len(importance := self.importance):
            measure = self.json["importance_metric"]
            yield f"\nHow far {measure} (1 is perfect, 0 a constant guess) falls when a column is shuffled:"
            clear = importance["importance"] > 2 * importance["deviation"]
            yield _text(importance.assign(clear=clear.map({True: "yes", False: "no"})), LEADING_COLUMNS)
            yield "  An importance is clear if it is over twice its deviation (its standard error)."
        yield from self._effects_in_words()
        if len(classes := self.classes):
            yield "\nClasses, on the test rows:"
            yield _text(classes, MOST_CLASSES)
        if len(thresholds := self.thresholds):
            own, label = (
                score(self.result["threshold"]),
                plain(classes.index[1] if len(classes) > 1 else "the second label"),
            )
            yield f"\nThresholds on the probability of {label}, on validation rows. The model's own is {own}:"
            nearest = thresholds.index.get_indexer(pd.Index(SHOWN_THRESHOLDS), method="nearest")
            shown = thresholds.iloc[sorted(set(map(int, nearest)))].filter(regex="precision|recall")
            yield _text(shown, len(SHOWN_THRESHOLDS))
        yield from (f"\nNote: {plain(note)}" for note in self.notes)

    def _effects_in_words(self) -> Iterator[str]:
        """Of each column, the curve that moves most."""
        by_label: dict[Any, list[str]] = {}
        for column, curves in self.effects.items():
            curve = curves.iloc[:, int((curves.max() - curves.min()).argmax())]
            by_label.setdefault(curve.name, []).append(plain(f"  {column}: {_points(curve)}"))
        for label, lines in by_label.items():
            yield f"\nThe mean {self._measure(label)} as one column alone changes:"
            yield from lines

    def _scores_in_words(self) -> Iterator[str]:
        result, scores = self.result, self.scores
        interval = f" ({self._interval()})" * bool(result["test_interval"])
        rows = count(result["test_rows"], "row")
        yield f"Test {result['metric']}: {score(result['test'])}{interval} on {rows}"
        if not math.isnan(scores["linear"]):
            yield f"  a linear model:   {score(scores['linear'])}"
        yield f"  a constant guess: {score(scores['constant'])}"
        if (coverage := result.get("interval_coverage")) is not None:
            yield f"The 90% intervals hold {coverage:.1%} of the test rows."


def _limits(values: list[float]) -> tuple[float, float]:
    """From zero, unless the values are so far from it that their differences would vanish."""
    low, high = min(values), max(values)
    margin = (high - low) / 10 or 1
    return 0 if 0 <= low < 20 * margin else low - margin, high + margin


def _table(rows: list[Json] | None, index: str, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows or [], columns=[index, *columns]).set_index(index)


def _text(table: pd.DataFrame, most: int) -> str:
    shown = table.iloc[:most].rename(index=plain).reset_index()
    lines = shown.to_string(index=False, float_format=score, na_rep="-").splitlines()
    rest = [f"and {len(table) - most:,} more"] * (len(table) > most)
    return "\n".join(f"  {line}" for line in lines + rest)


def _points(curve: "pd.Series[float]") -> str:
    last = len(curve) - 1
    picked = curve.iloc[sorted({round(last * at / (SHOWN_VALUES - 1)) for at in range(SHOWN_VALUES)})]
    return ", ".join(
        f"{f'{at:.6g}' if isinstance(at, float) else at} → {score(mean)}" for at, mean in picked.items()
    )
