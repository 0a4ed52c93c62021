"""Breeds the first designs for tables across the suite's, and judges them by leaving each table out.

It sees no test row. A design is worth what it takes off the loss of the portfolio's ensemble.
"""

import argparse
import json
import tempfile
from concurrent.futures import Executor
from dataclasses import asdict
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from app.datasets.options import Options
from app.datasets.profile import TEST, Column, Data, Profile
from app.evolution import founders, steady
from app.evolution.founders import Design, Part
from app.evolution.rules import Rules
from app.evolution.state import Genome
from app.kinds import uploads
from app.kinds.table import designs
from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.search import selection
from app.search.config import Budget, JobConfig, Settings
from app.search.proposers.surrogate import Surrogate
from app.search.resolve import resolve, rules_for
from app.search.schedulers import lengths
from app.search.trial import NETWORK, Order, digest, family
from benchmarks.support import lab, tables
from benchmarks.support.harness import print_table

BUDGET = Budget(seconds=60)
FAMILIES = ("Forest", NETWORK)
EACH_FAMILY, BROOD, DRAFTS, IMMIGRANTS = 4, 4, 16, 0.15
CHAINS = {"blueprints": {"add_conn": 0, "rem_conn": 0, "crossover": 0, "add_node": 0.1, "optimizer": 0.8}}
Residuals = dict[str, list[np.ndarray | None]]
"""For each table, those of each design. None is a failure."""


def job_on(profile: Profile, **settings: object) -> tuple[JobConfig, Rules]:
    catalog = {name: each.describe() for name, each in BUILT_IN.items()}
    config = resolve(Settings(seed=1, **settings), BUDGET, profile, catalog, lab.CORES)
    return config, rules_for(config, profile, registry.configured(config.modules, {}))


@cache
def table(name: str) -> tuple[object, JobConfig, Rules]:
    from app.datasets.splits import split
    from app.kinds.table.network.pipeline import TablePipeline

    with tempfile.TemporaryDirectory() as folder:
        tables.write(name, Path(folder))
        options = Options(target=[tables.index()[name]["target"]], task=tables.index()[name]["task"])
        data: Data = uploads.read(Path(folder, "train.csv"), options, {TEST: Path(folder, "test.csv")})[0]
    config, rules = job_on(data.profile, metric=tables.metric(name))
    return TablePipeline(data, split(data, config.seed), config.training), config, rules


def tried(name: str, design: Design) -> np.ndarray | None:
    """As a job would screen it; or promote it, where the table is too large for folds."""
    from workers.assignment import Assignment
    from workers.evaluation import evaluate

    pipeline, config, rules = table(name)
    _, (genome,) = founders.planted(
        rules, [designs.within(design, config.training.genes["numeric_bins"][-1])]
    )
    length = 1 if config.training.cross_validation else 2
    seconds = length * lengths.seconds_on("screening", BUDGET)
    order = Order(
        number=1, candidate=1, rung="screening", epochs=length * config.training.epochs, seconds=seconds
    )
    return evaluate(Assignment(pipeline, config, registry.configured(config.modules, {}), genome, order))[
        0
    ].residuals


def loss(residuals: Residuals, chosen: list[int], names: list[str]) -> float:
    """The mean logarithm of the ensembles' root mean squares."""

    def of(own: list[np.ndarray]) -> float:
        stacked = np.array(own or [[1.0]], "float64")
        return np.log(np.mean(np.average(stacked, 0, selection.greedy(stacked)) ** 2)) / 2

    return float(
        np.mean([of([r for at in chosen if (r := residuals[name][at]) is not None]) for name in names])
    )


def best(known: list[Design], residuals: Residuals, names: list[str]) -> list[int]:
    """The families take turns. A network is chosen to help the other networks as much as the whole."""
    chosen: list[int] = []
    for wanted in FAMILIES * EACH_FAMILY:
        own = [at for at, design in enumerate(known) if family_of(design) == wanted]
        kin = [at for at in chosen if at in own]
        left = [at for at in own if at not in chosen]
        chosen.append(
            min(left, key=lambda at: sum(loss(residuals, [*group, at], names) for group in (chosen, kin)))
        )
    return chosen


def family_of(design: Design) -> str:
    return "Forest" if design.parts[0].type == "Forest" else NETWORK


def design_of(genome: Genome) -> Design:
    graph, blueprint = genome.blueprint.graph, genome.blueprint
    modules = [genome.modules[graph.nodes[node]] for node in list(graph.levels())[1:]]
    levels = list(dict.fromkeys(graph.nodes[node] for node in list(graph.levels())[1:]))
    parts = [
        Part(module.type, without_merge(module.params), levels.index(graph.nodes[node]))
        for node, module in zip(list(graph.levels())[1:], modules, strict=True)
    ]
    if family(genome) != NETWORK:
        return Design(parts, {})
    rates = {name: blueprint.optimizer.config[name] for name in ("learning_rate", "weight_decay")}
    return Design(parts, rates, blueprint.hyperparameters)


def without_merge(params: dict) -> dict:
    return {name: value for name, value in params.items() if name != "merge_method"}


def child(known: list[Design], residuals: Residuals, chosen: list[int], wanted: str) -> Design:
    """Of a member of the portfolio, in the space of a table that has use for every gene."""
    column = Column(name="a", type="category", categories=list("abc"))
    profile = Profile(kind="table", task="regression", rows=1000, shape=[1], columns=[column])
    _, rules = job_on(profile, training={"genes": {"label_smoothing": [0, 0.1]}}, breeding=CHAINS)
    rng, names = Random(len(known)), list(residuals)
    own = [at for at, design in enumerate(known) if family_of(design) == wanted]
    own.sort(key=lambda at: loss(residuals, [at], names) if at < len(residuals[names[0]]) else np.inf)
    genomes = {at: founders.planted(rules, [known[at]])[1][0] for at in own}
    state, (parent, mate) = founders.planted(
        rules, [known[rng.choice([at for at in chosen if at in own])], known[own[0]]]
    )
    if rng.random() < IMMIGRANTS:
        drafts = [steady.immigrant(rules, state, rng) for _ in range(4 * DRAFTS)]
    else:
        # Each trial is dear, so a child has two changes.
        drafts = [steady.child(rules, state, parent, [mate], rng) for _ in range(DRAFTS)]
        drafts = [steady.child(rules, state, each, [mate], rng) for each in drafts]
    seen = set(map(digest, genomes.values()))
    drafts = [each for each in drafts if family(each) == wanted and digest(each) not in seen]
    scored = [genomes[at] for at in own if at < len(residuals[names[0]])]
    return design_of(Surrogate(scored).best_first(drafts, rng)[0])


def complete(pool: Executor, folder: Path, known: list[Design], names: list[str]) -> Residuals:
    """Runs the trials that the folder lacks."""
    paths = {(name, at): folder / f"{name}-{at}.npy" for at in range(len(known)) for name in names}
    pending = {
        key: pool.submit(tried, key[0], known[key[1]]) for key, path in paths.items() if not path.exists()
    }
    for key, future in pending.items():
        np.save(paths[key], np.zeros(0) if future.result() is None else future.result().astype("float32"))
    found = {key: np.load(path) for key, path in paths.items()}
    return {name: [r if len(r := found[name, at]) else None for at in range(len(known))] for name in names}


def save(path: Path, known: list[Design]) -> None:
    path.write_text("[\n" + ",\n".join(json.dumps(asdict(design)) for design in known) + "\n]\n")


def judge(known: list[Design], residuals: Residuals, names: list[str]) -> None:
    def ratio(name: str, chosen: list[int]) -> float:
        return np.exp(loss(residuals, chosen, [name]) - loss(residuals, list(range(2 * EACH_FAMILY)), [name]))

    every = best(known, residuals, names)
    ratios = {
        n: [ratio(n, best(known, residuals, [m for m in names if m != n])), ratio(n, every)] for n in names
    }
    ratios["Geometric mean"] = np.exp(np.log(list(ratios.values())).mean(0))
    rows = [[name, *(f"{each:.3f}" for each in own)] for name, own in ratios.items()]
    print_table(["Error against the founders'", "Chosen without this table", "Chosen on all"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=48, help="how many to try in all")
    parser.add_argument(
        "--log", type=Path, default=Path("portfolio"), help="a folder; its trials are not repeated"
    )
    parser.add_argument("--write", action="store_true", help="make the result the product's portfolio")
    given, names = parser.parse_args(), list(tables.index())
    given.log.mkdir(exist_ok=True)
    listed = given.log / "designs.json"
    known = designs.read(listed if listed.exists() else Path(__file__).with_name("support") / "founders.json")
    with lab.pool({}) as pool:
        while True:
            save(listed, known)
            chosen = best(known, residuals := complete(pool, given.log, known, names), names)
            print(f"{len(known)} designs: {chosen}, {loss(residuals, chosen, names):.4f}", flush=True)
            if len(known) >= given.designs:
                break
            for wanted in FAMILIES * (BROOD // 2):
                known = [*known, child(known, residuals, chosen, wanted)]
    judge(known, residuals, names)
    if given.write:
        save(designs.PORTFOLIO, [known[at] for at in chosen])
