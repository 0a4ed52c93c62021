"""Whether our Keras layers give the same features as the publishers' own code.

The peer needs an environment of its own, with torch, timm and transformers.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import keras
import numpy as np
from sklearn.datasets import load_sample_images

from app.kinds.table import tokens
from app.modules.layers import through
from app.modules.published import CATALOG
from benchmarks.support.harness import print_table
from workers.probes.backbones import DEVIATION, MEAN
from workers.published import backbones, transformers, weights

TOLERANCE = 1e-3
TEXTS = ["Where is my card?", "Über-long naïve text, with 数字 and 12,345 unbelievabilities!", ""]


def ours(name: str, pixels: np.ndarray) -> np.ndarray:
    weights.fetch(name, lambda done, total: None)
    if CATALOG[name].gene == "encoder":
        ids = tokens.of(weights.path(name, "tokenizer.json").read_text(), {"x": np.array(TEXTS, object)})["x"]
        x = keras.Input((None,), dtype="int32")
        return keras.Model(x, transformers.bert(*weights.load(name), x))(ids).numpy()
    x = keras.Input(pixels.shape[1:])
    return keras.Model(x, through(x, backbones.blocks(name)[0]))(pixels).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    peer, rows = parser.parse_args().peer, []
    photos = np.stack(load_sample_images().images)[:, :336:3, :504:3] / 255
    pixels = ((photos - MEAN) / DEVIATION).astype("float32")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEATWORK_HOME"], exchange = folder, Path(folder, "exchange.npz")
        sources = {name: [each.repository, each.revision] for name, each in CATALOG.items()}
        np.savez(exchange, pixels=pixels, texts=TEXTS, **sources)
        subprocess.run([peer, "-I", Path(__file__).parent / "peers/published_run.py", exchange], check=True)
        for name, theirs in np.load(exchange).items():
            rows.append(
                [name, abs(ours(name, pixels)[:, : theirs.shape[1]] - theirs).max() / abs(theirs).max()]
            )
    print_table(
        ["Network", "Largest difference, as a share of the largest feature"],
        [[n, f"{d:.1e}"] for n, d in rows],
    )
    raise SystemExit(any(difference > TOLERANCE for _, difference in rows))
