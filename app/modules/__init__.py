"""Module types: their genes and their layers. Keras is imported on use."""
