"""Writing a delivered model."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras

from workers.networks.problems.problem import Problem

DESCRIPTION = "neatwork.json"


def describe(problem: Problem, model: keras.Model) -> dict[str, Any]:
    profile = problem.profile
    output = "probabilities" if model.output_shape[-1] > 1 else "probability of the second label"
    return {
        "version": 1,
        "kind": profile.kind,
        "task": profile.task,
        "target": profile.target,
        "labels": profile.labels,
        "inputs": problem.describe_inputs(),
        "output": output if profile.labels else "value",
    }


def save_keras(model: keras.Model, description: dict[str, Any], path: Path) -> None:
    """A .keras file is a zip archive, and Keras ignores the extra member."""
    model.save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(DESCRIPTION, json.dumps(description, indent=2))
