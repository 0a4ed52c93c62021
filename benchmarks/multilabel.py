"""Mean ROC AUC over the 14 labels of the yeast data, against one logistic regression for each label."""

import argparse
import json

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler

from benchmarks.support.harness import print_table, running
from tests.support.shared import SHARED

LABELS = [f"Class{number}" for number in range(1, 15)]


def linear(model: object, train: pd.DataFrame, test: pd.DataFrame) -> float:
    scaler = StandardScaler().fit(train.drop(columns=LABELS))
    x, x_test = (scaler.transform(part.drop(columns=LABELS)) for part in (train, test))
    scores = {label: model.fit(x, train[label]).decision_function(x_test) for label in LABELS}
    return roc_auc_score(test[LABELS], pd.DataFrame(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    given = parser.parse_args()
    table = pd.read_csv(SHARED / "suite/other/yeast_multilabel.csv.gz")
    train, test = train_test_split(table, test_size=0.25, random_state=0)
    plain = LogisticRegression(max_iter=1000)
    tuned = GridSearchCV(plain, {"C": [0.001, 0.01, 0.1, 1]}, scoring="roc_auc")
    rows = [["Logistic regression", linear(plain, train, test)], ["With C tuned", linear(tuned, train, test)]]
    with running() as service:
        files = {
            name: (name, part.to_csv(index=False)) for name, part in (("file", train), ("test_file", test))
        }
        dataset = service.call("POST", "/v1/datasets", files=files, data={"target": json.dumps(LABELS)})["id"]
        for seed in given.seeds:
            job = service.run({"dataset": dataset, "seed": seed, "budget": {"seconds": given.seconds}})
            rows.append([f"Neatwork, seed {seed}, {job['progress']['seconds']:.0f} s", job["result"]["test"]])
    print_table(["Model", "Mean ROC AUC"], [[name, f"{score:.4f}"] for name, score in rows])
