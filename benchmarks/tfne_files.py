"""Runs TFNE's .cfg files as they are for a generation, optionally from a state backup."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, running


def upload(service, path, rows):
    with np.load(path) as data, tempfile.TemporaryDirectory() as folder:
        np.savez(part := Path(folder, path.name), x=data["x"][:rows], y=data["y"][:rows])
        return service.upload(part)["id"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, nargs="+")
    parser.add_argument("--state", type=Path)
    parser.add_argument("--images", type=Path, help="an .npz for convolutional configs; default: digits_8x8")
    parser.add_argument("--rows", type=int, default=300, help="how many of those images")
    parser.add_argument("--settings", type=json.loads, default={}, help="JSON that overrides the files")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    state = options.state and json.loads(options.state.read_text())
    shared = {"budget": {"generations": 1}, "tfne_state": state} | options.settings
    rows = []
    with running(options.workers) as service:
        images = upload(service, options.images, options.rows) if options.images else "digits_8x8"
        for path in options.configs:
            text = path.read_text()
            request = {"dataset": images if "Conv2D" in text else "xor", "tfne_config": text, **shared}
            job = service.run(request, seconds=86_400)
            counts = [job["progress"][name] for name in ("evaluated", "failed", "seconds")]
            rows.append([path.name, job["status"], *counts, job["best"] and round(job["best"]["fitness"], 3)])
    print_table(["File", "Status", "Evaluated", "Failed", "Seconds", "Best validation accuracy"], rows)
    sys.exit(any(row[1] != "succeeded" for row in rows))


if __name__ == "__main__":
    main()
