"""Defaults for each kind of data. They depend on its shape, never on its name."""

from importlib import import_module

from app.datasets.profile import Profile
from app.search.presets.preset import Preset


def preset_for(profile: Profile) -> Preset:
    name = "table" if profile.kind == "vector" else profile.kind
    preset: Preset = import_module(f"{__name__}.{name}s").preset(profile)
    return preset
