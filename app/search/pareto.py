"""Ranking by score and size together."""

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
    """Front after front, each with its highest score first, as in LEAF."""
    remaining, ranked = dict(points), list[int]()
    while remaining:
        members = front(remaining)
        ranked += reversed(members)
        remaining = {key: point for key, point in remaining.items() if key not in members}
    return ranked
