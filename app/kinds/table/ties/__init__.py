"""Finding what a table's split must go by."""
