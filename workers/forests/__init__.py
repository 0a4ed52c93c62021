"""Boosted trees: fitting them, and turning them into Keras layers."""
