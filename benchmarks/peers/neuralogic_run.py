"""NeuraLogic's side of benchmarks/neuralogic_check.py: from cases.json to answers.json."""

import json
from pathlib import Path

from neuralogic.core import R, Settings, Template
from neuralogic.dataset import Dataset, Sample


def outputs(case):
    # NeuraLogic may replace a queried predicate's activation to suit the loss, so the query is for a copy.
    copy = ["out(I) :- h1(I). [transformation=identity]", "out/1 [transformation=identity]"]
    Path("rules.txt").write_text("\n".join(case["rules"] + copy) + "\n")
    # Chain pruning would drop the gate's activation.
    settings = Settings(chain_pruning=False, iso_value_compression=False)
    model = Template(template_file=str(Path("rules.txt").resolve())).build(settings)
    state = model.state_dict()
    state["weights"].update(enumerate(case["weights"]))
    model.load_state_dict(state)
    facts = [R.h0(node)[row] for node, row in enumerate(case["x"])]
    facts += [R.get(case["edge_name"])(source, target) for source, target in case["edges"]]
    queries = [R.out(node)[[0.0] * len(row)] for node, row in enumerate(case["outputs"])]
    return model(model.build_dataset(Dataset([Sample(query, facts) for query in queries])), train=False)


answers = []
for case in json.loads(Path("cases.json").read_text()):
    try:
        answers.append(outputs(case))
    except Exception as error:
        answers.append(repr(error)[:200])
Path("answers.json").write_text(json.dumps(answers))
