"""What a job takes over from an earlier one: its settings, and its best genomes."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from app.datasets.profile import Profile
from app.errors import Invalid, quoted
from app.evolution.genes import Params
from app.modules.probes import PROBES
from app.search import ranking
from app.search.config import MERGED_LEVELS, JobConfig, Settings, merged, unless_listed
from app.search.trial import Candidate

BY_THE_DATA_AND_BUDGET: Params = {
    "population": True,
    "training": {"epochs", "batch_size", "cross_validation", "sample_rows"},
    "limits": {"seconds"},
}


def settings(earlier: JobConfig, given: Settings, usual_modules: dict[str, Params]) -> Params:
    """The earlier job's, where `given` is silent; but those that follow the data's size are chosen anew.

    So are its module types, if they are the usual ones for its data: new data may have text, or lack it.
    """
    chosen_anew = {} if earlier.strategy == "classic" or earlier.is_external else BY_THE_DATA_AND_BUDGET
    inherited = earlier.model_dump(exclude=chosen_anew, exclude_none=True)
    modules = _without_domains_of_probes(earlier.modules)
    inherited["modules"] = {} if modules == _without_domains_of_probes(usual_modules) else modules
    written = given.written()
    return dict(merged(unless_listed(inherited, written), written, MERGED_LEVELS))


def _without_domains_of_probes(modules: dict[str, Params]) -> dict[str, Params]:
    return {name: {} if name in PROBES else own for name, own in modules.items()}


def check(earlier: Profile, data: Profile) -> None:
    """The new data must pose the same problem."""
    for aspect, before, now in (
        ("kind of data", earlier.kind, data.kind),
        ("target", _targets(earlier), _targets(data)),
        ("task", earlier.task, data.task),
    ):
        if before != now:
            cause = f"The earlier job's {aspect} is {quoted(before)}, and this one's is {quoted(now)}."
            raise Invalid(cause, "warm_start")


def _targets(profile: Profile) -> object:
    return [each.target for each in profile.targets] or profile.target


def ancestors(config: JobConfig, candidates: Iterable[Candidate], delivered: list[int]) -> list[Candidate]:
    """Those in the delivered model first. Then each family's best, second best and so on."""
    leaders = ranking.distinct(ranking.leaders(config, candidates))
    families = ranking.by_family(leaders)
    in_the_model = [each for number in delivered for each in leaders if each.number == number]
    return ranking.distinct([*in_the_model, *filter(None, chain(*zip_longest(*families.values())))])
