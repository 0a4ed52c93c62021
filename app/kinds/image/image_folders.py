"""Telling which of a zip's folders are classes, and which are sets of images such as `train`.

The classes are the first folders that differ, unless the same names recur inside those: then they are sets.
Names only settle what the structure cannot, such as which set is the test.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile

from app.datasets.profile import FREE, TEST, VALIDATION
from app.errors import Invalid, quoted

Folders = tuple[str, ...]
"""Those around an image, from the outermost."""
Depths = dict[Folders, int]
"""Which of the folders is the class. Images in no class are absent."""

_ENDING = r"[\W_]*(set|data|dataset|image|img)?s?[\W_\d]*"
_SET_WORDS = {
    FREE: re.compile(rf"train(ing|val)?{_ENDING}"),
    VALIDATION: re.compile(rf"(val|valid|validate|validation|dev){_ENDING}"),
    TEST: re.compile(rf"(test|testing|eval|evaluation|holdout){_ENDING}"),
}
_UNLABELLED = re.compile(rf"(test|testing|pred|predict|prediction|unlabell?ed){_ENDING}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_USES = {FREE: "Pooled", VALIDATION: "For validation", TEST: "For the test"}


@dataclass(frozen=True)
class Place:
    above: Folders
    label: str
    role: int


def places(paths: Collection[Folders], position: int | None, notes: list[str]) -> dict[Folders, Place]:
    """`position` is the user's word on which folder is the class."""
    if position is None:
        depths = _depths(paths, 0)
    else:
        depths = {path: position % len(path) for path in paths if -len(path) <= position < len(path)}
    if not depths:
        where = "folders" if position is None else f"folders as deep as `target` says, {position}"
        raise Invalid(f"The images are not in {where}. The zip needs one folder for each class.")
    if position is None and _are_sets(labels := _names(depths)):
        raise Invalid(
            f"The folders {quoted(sorted(labels))} are sets of images, not classes. "
            "Each needs one folder for each class inside it."
        )
    roles = _roles(depths)
    found = {path: Place(path[:depth], path[depth], roles[path]) for path, depth in depths.items()}
    notes += _notes(found)
    return found


def spellings(found: Iterable[Place]) -> dict[str, str]:
    """`Cats` in one set is `cats` in another, but `a` and `A` side by side are two classes."""
    ordered = sorted(set(found), key=lambda place: (place.role != FREE, place.above, place.label))
    beside = Counter((place.above, place.role, place.label.casefold()) for place in ordered)
    distinct = {name for (_, _, name), count in beside.items() if count > 1}
    first = {place.label.casefold(): place.label for place in reversed(ordered)}
    return {
        label: label if label.casefold() in distinct else first[label.casefold()]
        for label in {place.label for place in ordered}
    }


def _depths(paths: Collection[Folders], start: int) -> Depths:
    outer = _first_to_differ(paths, start)
    groups: dict[str, list[Folders]] = defaultdict(list)
    for path, at in outer.items():
        groups[path[at]].append(path)
    if len(groups) < 2:
        return outer
    at = next(iter(outer.values()))
    if sets := _sets(groups, at):
        return _across(sets, groups, at)
    labelled = [path for path in outer if not _UNLABELLED.fullmatch(path[at].lower())]
    if len(labelled) < len(outer) and len(_names(without := _depths(labelled, at))) > 1:
        return without
    return outer


def _first_to_differ(paths: Collection[Folders], at: int) -> Depths:
    """Passes through folders that hold a single folder, such as the second in `train/train/cats`."""
    paths = [path for path in paths if len(path) > at]
    while len({path[at] for path in paths}) == 1 and (deeper := [p for p in paths if len(p) > at + 1]):
        paths, at = deeper, at + 1
    return dict.fromkeys(paths, at)


def _sets(groups: dict[str, list[Folders]], at: int) -> dict[str, Depths]:
    """The groups that hold class folders, or none if the groups are the classes."""
    inner = {name: _first_to_differ(own, at + 1) for name, own in groups.items()}
    settled = {name for name in _recurring(inner) if not _are_sets(_names(inner[name]))}
    inner |= {name: _depths(own, at + 1) for name, own in groups.items() if name not in settled}
    inner = {name: own for name, own in inner.items() if len(_names(own)) > 1 and not _are_sets(_names(own))}
    recurring, named = _recurring(inner), {name for name in inner if _role(name) is not None}
    if not named and not _are_serial(groups) and all(_are_serial(_names(own)) for own in inner.values()):
        return {}
    unexplained = [name for name in inner.keys() - named if not _UNLABELLED.fullmatch(name.lower())]
    if not (named & recurring or len(recurring) >= len(groups) / 2 or _are_sets(groups) or not unexplained):
        return {}
    trained = {name for name in named if _role(name) == FREE}
    classes = {label for name in recurring | trained for label in _folded(inner[name])}
    classes = classes or {name.casefold() for name in groups.keys() - named}
    return {name: own for name, own in inner.items() if _folded(own) & classes}


def _across(sets: dict[str, Depths], groups: dict[str, list[Folders]], at: int) -> Depths:
    """Beside the sets, a folder counts if it has a class's name. So do its neighbours, if it lies bare."""
    depths = {path: depth for own in sets.values() for path, depth in own.items()}
    classes, others = _folded(depths), {name: own for name, own in groups.items() if name not in sets}
    bare = any(name.casefold() in classes and _role(name) is None for name in others)
    for name, own in others.items():
        if bare and not _UNLABELLED.fullmatch(name.lower()):
            depths |= dict.fromkeys(own, at)
            continue
        for path in own:
            if known := [depth for depth in range(at + 1, len(path)) if path[depth].casefold() in classes]:
                depths[path] = known[0]
    return depths


def _names(depths: Depths) -> set[str]:
    return {path[depth] for path, depth in depths.items()}


def _folded(depths: Depths) -> set[str]:
    return set(map(str.casefold, _names(depths)))


def _recurring(inner: dict[str, Depths]) -> set[str]:
    """The groups that share most of their folders' names with another."""
    names = {group: _folded(depths) for group, depths in inner.items() if len(_names(depths)) > 1}
    counts = Counter(name for own in names.values() for name in own)
    return {group for group, own in names.items() if sum(counts[name] > 1 for name in own) > len(own) / 2}


def _are_serial(names: Iterable[str]) -> bool:
    """Such as patient1 and patient2. Bare numbers may be classes."""
    stems = {re.sub(r"(?<=\D)[0-9]+$", "", name) for name in names}
    return len(stems) == 1


def _role(name: str) -> int | None:
    words = [word.lower() for word in _WORD.findall(name)]
    return next((role for role, known in _SET_WORDS.items() if any(map(known.fullmatch, words))), None)


def _are_sets(names: Collection[str]) -> bool:
    """One such name proves nothing: `train` is also a vehicle."""
    roles = [role for name in names if (role := _role(name)) is not None]
    return FREE in roles and len(set(roles)) > 1 and len(roles) >= len(names) / 2


def _roles(depths: Depths) -> dict[Folders, int]:
    """By the nearest folder with a set's name. One around every image says nothing."""
    levels = zip(*(path[:depth] for path, depth in depths.items()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    sets_inside = _are_sets({name for path, depth in depths.items() for name in path[depth + 1 : depth + 2]})
    roles = {}
    for path, depth in depths.items():
        names = (*path[shared:depth], *path[depth + 1 : depth + 1 + sets_inside])
        roles[path] = next((role for role in map(_role, reversed(names)) if role is not None), FREE)
    return roles


def _notes(found: dict[Folders, Place]) -> list[str]:
    notes = []
    if len({place.above for place in found.values()}) > 1:
        labels = sorted({place.label for place in found.values()})
        notes.append(f"The classes are the inner folders {quoted(labels)}; `target` picks another level.")
        for role, use in _USES.items():
            if sets := sorted({"/".join(each.above) or "." for each in found.values() if each.role == role}):
                notes += [f"{use}: {quoted(sets)}."] * (role != FREE or len(sets) > 1)
    inside = {path[len(place.above) + 1 :][:1] for path, place in found.items()} - {()}
    if len(inside) > 1:
        names = quoted(sorted(name for (name,) in inside))
        notes.append(f"The folders {names} count as the class around them; `target` picks another level.")
    return notes
