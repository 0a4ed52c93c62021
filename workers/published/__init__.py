"""Published networks: fetching their weights, and rebuilding them from standard Keras layers."""
