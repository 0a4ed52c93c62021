"""Ranking by score and size together."""

import math
from collections.abc import Mapping

Point = tuple[float, float]
"""A score, where higher is better, and a size, where lower is."""


def front(points: Mapping[int, Point]) -> list[int]:
    """The keys that nothing beats on both counts, smallest first."""
    members: list[int] = []
    for key in sorted(points, key=lambda key: (points[key][1], -points[key][0], key)):
        if not members or points[key][0] > points[members[-1]][0]:
            members.append(key)
    return members


def ranking(points: Mapping[int, Point]) -> list[int]:
    """Front after front, as in LEAF."""
    remaining, ranked = dict(points), list[int]()
    while remaining:
        members = front(remaining)
        ranked += _by_isolation(members, points)
        remaining = {key: point for key, point in remaining.items() if key not in members}
    return ranked


def _by_isolation(members: list[int], points: Mapping[int, Point]) -> list[int]:
    """A front's highest score, then those whose neighbours differ most in size, so that it spreads."""
    sizes = [math.log1p(points[key][1]) for key in members]
    gaps = {key: sizes[at + 1] - sizes[max(0, at - 1)] for at, key in enumerate(members[:-1])}
    return [members[-1], *sorted(gaps, key=lambda key: -gaps[key])]
