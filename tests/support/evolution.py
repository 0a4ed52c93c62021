"""Runs of evolution on made-up scores."""

from app.evolution import codeepneat, founders
from app.evolution.graph import INPUT, OUTPUT, Graph
from app.evolution.rules import Rules, Sizes, Speciation, Speciations
from app.modules.builtin import BUILT_IN
from app.modules.declaration import gene_set
from app.search.optimizers import OPTIMIZERS

CLASSIC_TYPES = ("DenseDropout", "Conv2DMaxPool2DDropout")


def make_rules(
    seed=0, blueprints=8, modules=10, speciation="dynamic", types=CLASSIC_TYPES, patience=2, **more
):
    species = Speciation(type=speciation, max_stagnation=patience, species_elitism=1, distance=0.2)
    return Rules(
        seed=seed,
        modules={name: BUILT_IN[name]({}).space() for name in types},
        optimizers={name: gene_set(genes, {}) for name, genes in OPTIMIZERS.items()},
        sizes=Sizes(blueprints=blueprints, modules=modules, genomes_per_blueprint=2),
        speciation=Speciations(modules=species, blueprints=species),
        **more,
    )


def one_genome(rules):
    return codeepneat.ask(rules, founders.init(rules))[0]


def generations(rules, count, score, state=None):
    state = state or founders.init(rules)
    for _ in range(count):
        genomes = codeepneat.ask(rules, state)
        scored = [(genome, score(genome)) for genome in genomes]
        state = codeepneat.breed(rules, codeepneat.credit(rules, state, scored))
        yield state


def assert_acyclic_and_connected(graph):
    Graph.of(graph.nodes, dict.fromkeys(graph.links(), True)).levels()
    for start, pairs in ((INPUT, graph.enabled()), (OUTPUT, [(b, a) for a, b in graph.enabled()])):
        reached = {start}
        for _ in graph.nodes:
            reached |= {b for a, b in pairs if a in reached}
        assert reached == set(graph.nodes)
