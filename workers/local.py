"""The helper process of `neatwork.load`: a line of JSON in, and a line out. It needs no service."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.datasets.options import Options
from app.datasets.profile import Profile
from app.kinds.file_inputs import FileInputs
from neatwork.errors import NeatworkError
from neatwork.replies import Json

if TYPE_CHECKING:
    from workers.delivered import Delivered

MOST_MODELS = 8
_models: dict[str, "Delivered"] = {}


def answer(digest: str, request: Json, source: Json | None = None) -> Json | None:
    """None if the model is not loaded, and there is no `source` to load it from."""
    from workers.delivered import Delivered  # Reading files needs no TensorFlow.

    if source:
        _models[digest] = Delivered(Path(source["path"]), source["description"])
        for oldest in list(_models)[:-MOST_MODELS]:
            del _models[oldest]
    return _models[digest].answer(request.pop("inputs"), **request) if digest in _models else None


def read(paths: list[str], profile: Json) -> Json:
    files = FileInputs(list(map(Path, paths)), Profile.model_validate(profile), Options())
    inputs = list(files)
    return {"inputs": inputs, "names": files.names or ({"file": files.origins} if files.origins else {})}


FUNCTIONS: dict[str, Callable[..., Any]] = {"answer": answer, "read": read}


def main() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for a reply.
    for request in map(json.loads, sys.stdin):
        try:
            reply = {"result": FUNCTIONS[request["function"]](**request["arguments"])}
        except NeatworkError as error:
            reply = {"error": {"status": error.status, "cause": error.cause, "field": error.field}}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
