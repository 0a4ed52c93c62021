"""Whether TFNE 0.21.1 loads Neatwork's exports and builds networks whose layers have the same shapes.

TFNE needs an environment of its own: `pip install tfne==0.21.1 tensorflow==2.15.1`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support.harness import print_table, running

IN_TFNE = """
import json, sys
from tfne.deserialization import load_genome, load_state

def layers(genome):
    genome.get_optimizer()
    model = genome.get_model()
    return model and [
        [type(layer).__name__, list(layer.output.shape[1:]), layer.count_params()] for layer in model.layers
    ]

def load(export):
    dtype = export["state"]["population"]["best_genome"]["dtype"]
    population, _ = load_state(serialized_state=export["state"], dtype=dtype)
    genomes = [load_genome(serialized_genome=genotype) for genotype in export["genotypes"]]
    members = len(population.modules) + len(population.blueprints)
    return {"members": members, "layers": list(map(layers, genomes))}

with open(sys.argv[1]) as exports, open(sys.argv[2], "w") as report:
    json.dump([load(export) for export in json.load(exports)], report)
"""
SWITCHED_OFF = dict.fromkeys(["rem_conn", "rem_node", "node_spec", "optimizer"], 0)
GROWING = {
    "strategy": "classic",
    "population": {"blueprints": 5, "modules": 10, "genomes_per_blueprint": 1},
    "breeding": {"blueprints": {"max_mutation": 1, "add_node": 1, "add_conn": 1, **SWITCHED_OFF}},
    "speciation": {"blueprints": {"type": "basic", "elitism": 0, "reproduction_threshold": 0}},
    "optimizers": {"Adam": {}, "SGD": {}},
    "training": {"epochs": 1, "batch_size": 256},
}
JOBS = {
    # TFNE cannot add dense layers of different widths.
    "DenseDropout, float16": {
        "dataset": "digits",
        "modules": {"DenseDropout": {"merge_method": {"class_name": "Concatenate", "config": {"axis": -1}}}},
        "training": GROWING["training"] | {"dtype": "float16"},
    },
    "Conv2DMaxPool2DDropout": {
        "dataset": "digits_8x8",
        "modules": {"Conv2DMaxPool2DDropout": {"filters": [4, 8, 12], "max_pool_flag": 0.2}},
    },
}


def exported(service, request):
    job = service.run(request, seconds=1200)
    path = f"/v1/jobs/{job['id']}"
    built = [f"{path}/candidates/{c['id']}" for c in service.items(f"{path}/candidates", status="succeeded")]
    networks = [service.call("GET", f"{candidate}/network") for candidate in built]
    return {
        "state": service.call("GET", f"{path}/tfne-state"),
        "genotypes": [service.call("GET", f"{candidate}/tfne-genotype") for candidate in built],
        "layers": [
            [
                [layer["class_name"], layer["output_shape"], layer["parameters"]]
                for node in network["nodes"]
                for layer in node["layers"]
            ]
            for network in networks
        ],
    }


def loaded_by_tfne(python, exports):
    with tempfile.TemporaryDirectory() as folder:
        source, report = Path(folder, "exports.json"), Path(folder, "report.json")
        source.write_text(json.dumps(exports))
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "TF_CPP_MIN_LOG_LEVEL": "3"}
        subprocess.run([python, "-c", IN_TFNE, source, report], env=environment, check=True)
        return json.loads(report.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of an environment with TFNE")
    parser.add_argument("--generations", type=int, default=6)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    with running(options.workers) as service:
        budget = {"budget": {"generations": options.generations}}
        exports = [exported(service, GROWING | job | budget) for job in JOBS.values()]
    rows = []
    for name, export, report in zip(JOBS, exports, loaded_by_tfne(options.python, exports), strict=True):
        pairs = list(zip(export["layers"], report["layers"], strict=True))
        same = sum(sorted(ours) == sorted(theirs or []) for ours, theirs in pairs)
        merging = sum(any(layer[0] in ("Add", "Concatenate") for layer in ours) for ours, _ in pairs)
        rows.append([name, report["members"], len(pairs), merging, same])
    print_table(["Job", "Members loaded", "Genotypes", "With merges", "Same layers, shapes and sizes"], rows)
    sys.exit(any(genotypes != same for _, _, genotypes, _, same in rows))
