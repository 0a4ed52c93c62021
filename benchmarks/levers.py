"""What each way of training is worth: the validation score with it, less that without, at equal time.

Each is tried on the best design of a first generation.
"""

import argparse
from concurrent.futures import Executor
from statistics import fmean

from app.evolution.state import Genome
from benchmarks.support import holdout, lab
from benchmarks.support.harness import print_table, running

SCREENING_SHARE = 0.25
# A ConvBlock of depth 1 has no layer that could be residual or separable.
GENES = {
    "Learning-rate schedule": ({"schedule": "constant"}, {"schedule": "cosine"}),
    "Weight decay": ({"weight_decay": 0}, {"weight_decay": 0.05}),
    "Numeric bins": ({"numeric_bins": 0}, {"numeric_bins": 48}),
    "Batch normalisation": ({"normalization": "none"}, {"normalization": "batch"}),
    "Residual connections": ({"depth": 2, "residual_flag": False}, {"depth": 2, "residual_flag": True}),
    "Separable convolutions": ({"depth": 2, "separable_flag": False}, {"depth": 2, "separable_flag": True}),
    "Global pooling": ({"pooling": "flatten"}, {"pooling": "average"}),
    "Augmentation": ({"flip_flag": False, "shift": 0}, {"flip_flag": True, "shift": 0.125}),
}


def with_genes(genome: Genome, values: dict) -> Genome:
    def changed(params: dict) -> dict:
        return {name: values.get(name, value) for name, value in params.items()}

    blueprint = genome.blueprint
    optimizer = blueprint.optimizer.replace(config=changed(blueprint.optimizer.config))
    return Genome(
        blueprint=blueprint.replace(optimizer=optimizer, hyperparameters=changed(blueprint.hyperparameters)),
        modules={species: m.replace(params=changed(m.params)) for species, m in genome.modules.items()},
    )


def gains(pool: Executor, job_id: str, genome: Genome, seconds: float, repeats: int) -> dict[str, float]:
    done: dict[str, list[lab.Trained]] = {}

    def trained(variant: Genome, seconds: float = seconds, starts: list | None = None) -> list[lab.Trained]:
        if (key := repr((variant, seconds, bool(starts)))) not in done:
            weights = enumerate(starts or [None] * repeats)
            pending = [pool.submit(lab.train, job_id, variant, seconds, n, weights=w) for n, w in weights]
            done[key] = [each.result() for each in pending]
        return done[key]

    def mean(networks: list[lab.Trained]) -> float:
        return fmean(map(lab.score, networks))

    def best_checkpoint(network: lab.Trained) -> float:
        return max(lab.score(network, checkpoint=at) for at in range(len(network.predictions)))

    plain, screened = trained(genome), trained(genome, SCREENING_SHARE * seconds)
    heirs = trained(genome, starts=[network.weights for network in screened])
    pairs = {name: [with_genes(genome, values) for values in both] for name, both in GENES.items()}
    return {
        "Score of the design": mean(plain),
        **{name: mean(trained(on)) - mean(trained(off)) for name, (off, on) in pairs.items() if on != off},
        "Four times the training": mean(plain) - mean(screened),
        "Weights inherited from screening": mean(heirs) - mean(plain),
        "Early stopping, with hindsight": fmean(map(best_checkpoint, plain)) - mean(plain),
        f"Ensemble of {repeats}": lab.score(*plain) - mean(plain),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=list(holdout.TABLES), choices=holdout.NAMES)
    parser.add_argument("--seconds", type=float, default=4, help="of each training")
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    columns = {}
    with running(lab.CORES) as service, lab.pool(service.environment) as pool:
        for name in given.data:
            job, genome = lab.first_generation(service, holdout.upload(service, name), 120, seed=1)
            columns[name] = gains(pool, job["id"], genome, given.seconds, given.repeats)
    levers = dict.fromkeys(lever for column in columns.values() for lever in column)
    rows = [
        [lever, *(f"{c[lever]:+.4f}" if lever in c else "" for c in columns.values())] for lever in levers
    ]
    print_table(["Lever", *columns], rows)
