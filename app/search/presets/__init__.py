"""Defaults for each kind of data. They depend on its shape, never on its name."""

from app.datasets.profile import Profile
from app.search.presets import graphs, images, sequences, tables
from app.search.presets.preset import Preset

_BY_KIND = {
    "table": tables.preset,
    "vector": tables.preset,
    "image": images.preset,
    "sequence": sequences.preset,
    "graph": graphs.preset,
}


def preset_for(profile: Profile) -> Preset:
    return _BY_KIND[profile.kind](profile)
