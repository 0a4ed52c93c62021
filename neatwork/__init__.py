"""Neatwork designs neural networks by evolution. This is its Python client.

From a DataFrame to an explained, exported model:

    job = neatwork.Client().run(frame, target="Churn", seconds=120)
    print(job.explain())                 # the score, a linear model's, and the columns that matter
    job.predict(new), job.predict_proba(new), job.explain_rows(new)
    job.download("model.keras")          # or model.onnx
    neatwork.load("model.keras").predict(new)     # needs no service

Where to read on, with help():

    Client                                   uploads data and starts jobs; `evolve` takes any fitness
    Job                                      one search, its result and its model
    Explanation                              what `Job.explain` gives
    NeatworkClassifier, NeatworkRegressor    the same for scikit-learn
    load, Model                              a downloaded model
    NeatworkError                            the base of all errors
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from neatwork.errors import (
    AccessDenied,
    Conflict,
    InputWarning,
    InvalidInput,
    JobFailed,
    NeatworkError,
    NotFound,
    Unavailable,
)

if TYPE_CHECKING:
    from neatwork.client import Client
    from neatwork.estimators import NeatworkClassifier, NeatworkRegressor
    from neatwork.explanation import Explanation
    from neatwork.job import Candidate, Job
    from neatwork.model import Model, load
    from neatwork.trials import Trial

__all__ = [
    "AccessDenied",
    "Candidate",
    "Client",
    "Conflict",
    "Explanation",
    "InputWarning",
    "InvalidInput",
    "Job",
    "JobFailed",
    "Model",
    "NeatworkClassifier",
    "NeatworkError",
    "NeatworkRegressor",
    "NotFound",
    "Trial",
    "Unavailable",
    "load",
]

# Imported on use: pandas and scikit-learn take seconds, and every process of the service imports this file.
_MODULES = {
    "Candidate": "job",
    "Client": "client",
    "Explanation": "explanation",
    "Job": "job",
    "Model": "model",
    "NeatworkClassifier": "estimators",
    "NeatworkRegressor": "estimators",
    "Trial": "trials",
    "load": "model",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'neatwork' has no attribute {name!r}")
        return getattr(import_module(f"neatwork.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
