"""One folder for each kind of data. Nothing outside these folders branches on a kind's name."""
