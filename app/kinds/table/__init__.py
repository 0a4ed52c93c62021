"""Named columns of numbers, categories, dates and times."""
