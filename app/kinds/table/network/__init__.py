"""A table's Keras half."""
