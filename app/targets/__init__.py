"""One class for each kind of target: its head, loss, metrics, calibration and decoding."""
