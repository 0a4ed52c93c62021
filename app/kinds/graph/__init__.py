"""Nodes of one graph, or many whole graphs."""
