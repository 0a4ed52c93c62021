import pytest

from app.datasets.builtin import PROFILES
from app.kinds.registry import kind_named
from app.search.config import JobConfig, Limits


@pytest.mark.parametrize("settings", [{"minimize": "flops"}, {"limits": Limits(parameters=5000)}])
@pytest.mark.parametrize(("dataset", "gene"), [("digits", "units"), ("cifar10", "filters")])
def test_where_size_counts_the_first_generation_has_narrow_designs(settings, dataset, gene):
    def narrowest(**own):
        designs = (
            kind_named(PROFILES[dataset].kind)
            .preset(PROFILES[dataset])
            .designs_for(JobConfig(metric="accuracy", **own).size_counts)
        )
        return min(design.parts[0].params.get(gene, 9999) for design in designs)

    assert narrowest(**settings) < narrowest()
