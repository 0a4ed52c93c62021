"""Keras: assemble, train, score and export."""
