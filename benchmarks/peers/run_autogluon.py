"""AutoGluon's default preset on the raw columns. The last column is the target."""

import json
import sys
import tempfile
import time

import pandas as pd
from autogluon.tabular import TabularPredictor

task = json.loads(sys.argv[2])
train, test = (pd.read_csv(f"{sys.argv[1]}/{part}.csv") for part in ("train", "test"))
target, metric = train.columns[-1], task["metric"].replace("rmse", "root_mean_squared_error")
problem = {"roc_auc": "binary", "log_loss": "multiclass", "rmse": "regression"}[task["metric"]]
with tempfile.TemporaryDirectory() as folder:
    started = time.monotonic()
    predictor = TabularPredictor(target, problem, metric, folder, verbosity=0)
    predictor.fit(train, time_limit=task["seconds"], num_cpus=task["cores"])
    seconds = time.monotonic() - started
    score = abs(predictor.evaluate(test, auxiliary_metrics=False)[metric])
    print("\n" + json.dumps({"test": score, "trials": len(predictor.model_names()), "seconds": seconds}))
