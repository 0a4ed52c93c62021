"""The kind of target for each task."""

from app.datasets.profile import Profile
from app.targets.base import Target, Traits
from app.targets.classes import Classes
from app.targets.quantity import Quantity
from app.targets.several import MultiLabel, Several

BY_TASK: dict[str, type[Target]] = {
    "classification": Classes,
    "regression": Quantity,
    "multilabel": MultiLabel,
    "multitarget": Several,
}


def traits_of(profile: Profile) -> Traits:
    return BY_TASK[profile.task].traits(profile)
