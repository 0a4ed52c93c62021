"""From the bytes of a CSV, xlsx or Parquet file to a grid of cells."""
