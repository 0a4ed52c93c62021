"""Neatwork as scikit-learn estimators."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from neatwork import installation, uploads, waiting
from neatwork.client import Client
from neatwork.data import columns
from neatwork.data.arrays import Array
from neatwork.errors import InvalidInput
from neatwork.predictor import Predictor
from neatwork.replies import Json, given

_MANUAL = """

    `X` is a DataFrame of raw columns, where categories, dates, text and gaps need no preparation, or an array
    of vectors, images or sequences. Each `fit` is one job, which holds out a fifth of the rows for its test.

    Parameters
    ----------
    seconds : float, optional
        The budget of a fit. Default: 120, unless `candidates` is given.
    candidates : int, optional
        A budget in networks to try. Without `seconds`, the same `random_state` gives the same model.
    metric : str, optional
        What the search optimises; see `Client.run`. Default: by the data.
    random_state : int, RandomState or None, default 0
        Decides the splits and the search.
    options : dict, optional
        Any other options of `Client.run`, such as {"group": "patient", "strategy": "classic"}.
    client : Client, optional
        Default: `Client()`, which finds or starts a service. `Client(progress=False)` hides the progress.

    Attributes
    ----------
    job_ : Job
        For `job_.result`, `job_.explain()` and `job_.download("model.onnx")`.
    model_ : Model
        The model itself, so that a pickled estimator predicts with no service.
    feature_importances_ : ndarray
        How much worse the model gets on held-out rows when each column is shuffled. 0 for an unused column.
    classes_ (of a classifier), n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    """


class _Estimator(BaseEstimator):
    def __init__(
        self,
        seconds: float | None = None,
        *,
        candidates: int | None = None,
        metric: str | None = None,
        random_state: Any = 0,
        options: Json | None = None,
        client: Client | None = None,
    ) -> None:
        self.seconds = seconds
        self.candidates = candidates
        self.metric = metric
        self.random_state = random_state
        self.options = options
        self.client = client

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.non_deterministic = self.seconds is not None or self.candidates is None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        importance = self.job_.result["importance"] or self.job_.explain().json["importance"]
        if not importance:
            raise AttributeError("Only a model of a table or of vectors has feature_importances_.")
        by_name = {each["column"]: each["importance"] for each in importance}
        return np.array([by_name.get(name, 0.0) for name in self._columns])

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a model. A row of weight 2 counts as two rows in the loss and in every score."""
        self.__dict__.pop("model_", None)
        if y is None:
            raise InvalidInput(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        data = self._checked(X, reset=True)
        values = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(data, values)
        options = self.options or {}
        fields = {name: value for name, value in options.items() if name in uploads.FIELDS}
        fields |= given(weight=_weights(sample_weight, len(values)))
        client = self.client or Client()
        client.api.service.require(waiting.ALL_QUEUES)
        dataset = self._upload(client, data, pd.Series(values, name=self._name_of(y)), fields)
        own = given(seconds=self.seconds, candidates=self.candidates, metric=self.metric, seed=self._seed())
        settings = {name: value for name, value in options.items() if name not in uploads.FIELDS}
        with uploads.withdrawn_if_refused(client.api, dataset):
            self.job_ = client.run(dataset["id"], **own | settings)
        self.model_ = self.job_.model()
        return self

    def _upload(self, client: Client, data: Any, y: "pd.Series[Any]", fields: Json) -> Json:
        raise NotImplementedError

    def _name_of(self, y: Any) -> str | None:
        """Tomorrow's price is often named as today's is, which is among the inputs."""
        name = getattr(y, "name", None)
        taken = {each.lower() for each in self._columns}
        return name if isinstance(name, str) and columns.name_of(name).lower() not in taken else None

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _checked(self, X: Any, *, reset: bool = False) -> pd.DataFrame | Array:
        """Columns count by their position, as everywhere in scikit-learn."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            dtype = object if isinstance(X, list) and np.asarray(X).dtype.kind in "SU" else None
            limits = {"ensure_all_finite": False, "allow_nd": True, "ensure_min_samples": 2 if reset else 1}
            array = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtype, **limits)
            X = array.toarray() if hasattr(array, "toarray") else array
        if reset:
            self._is_table = isinstance(X, pd.DataFrame) or X.dtype.kind not in "biuf"
            labels = X.columns if isinstance(X, pd.DataFrame) else (f"x[{at}]" for at in range(X.shape[1]))
            self._columns = list(map(columns.name_of, labels))
        return pd.DataFrame(X).set_axis(self._columns, axis="columns") if self._is_table else np.asarray(X)

    def _predictor(self) -> Predictor:
        check_is_fitted(self)
        return self.model_ if installation.is_complete() else self.job_


def _weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights: Array = check_array(sample_weight, ensure_2d=False, dtype="float64", input_name="sample_weight")
    if weights.shape != (rows,):
        raise InvalidInput(f"Its shape is {weights.shape}, and X has {rows:,} rows.", "sample_weight")
    if not weights.any():
        raise InvalidInput("All weights are zero.", "sample_weight")
    return weights


class NeatworkClassifier(ClassifierMixin, _Estimator):
    __doc__ = f"A classifier that evolution designs: `NeatworkClassifier(60).fit(frame, y)`.{_MANUAL}"

    def predict(self, X: Any) -> Array:
        """Labels, chosen for the job's metric. With a rare class, that need not be the likeliest one."""
        labels = self._predictor().predict(self._checked(X))
        chosen: Array = self.classes_[pd.Index(self._labels).get_indexer(pd.Index(labels.to_numpy()))]
        return chosen

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        shares = self._predictor().predict_proba(self._checked(X))
        found = shares.reindex(columns=self._labels, fill_value=0).to_numpy("float64")
        normalised: Array = found / found.sum(axis=1, keepdims=True)
        return normalised

    def _upload(self, client: Client, data: Any, y: "pd.Series[Any]", fields: Json) -> Json:
        """The model keeps the caller's labels, unless the service would respell or merge some of them."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y.to_numpy(), return_inverse=True)
        weighted = np.unique(
            codes[fields["weight"] > 0] if isinstance(fields.get("weight"), np.ndarray) else codes
        )
        if len(weighted) < 2:
            raise InvalidInput("The rows that count have one class, and a classifier needs more.", "y")
        self._labels = columns.cells(pd.Series(self.classes_))
        fields = fields | {"task": "classification"}
        dataset = client.upload(data, y, **fields)
        if set(dataset["labels"]) == {self._labels[code] for code in weighted}:
            return dataset
        client.delete_dataset(dataset["id"])
        self._labels = list(range(len(self.classes_)))
        return client.upload(data, pd.Series(codes, name=y.name), **fields)


class NeatworkRegressor(RegressorMixin, _Estimator):
    __doc__ = f"A regressor that evolution designs: `NeatworkRegressor(60).fit(frame, y)`.{_MANUAL}"

    def predict(self, X: Any) -> Array:
        """The target's expected value."""
        return self._predictor().predict(self._checked(X)).to_numpy("float64")

    def predict_interval(self, X: Any) -> Array:
        """A low and a high value for each row, between which 90% of true values should lie."""
        return self._predictor().predict_interval(self._checked(X)).to_numpy("float64")

    def _upload(self, client: Client, data: Any, y: "pd.Series[Any]", fields: Json) -> Json:
        fields = fields | {"task": "regression"}
        return client.upload(data, y.astype("float64"), **fields)
