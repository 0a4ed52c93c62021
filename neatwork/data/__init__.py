"""DataFrames and arrays, on their way to a service and back. Importing these files imports pandas."""
