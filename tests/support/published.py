"""Tiny stand-ins for published networks, with random weights, and a hub that serves them on loopback."""

import json
import os
import string
import threading
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from app.modules.published import CATALOG

WIDTH, DEPTH, PATCH, GRID = 16, 2, 14, 4
CONFIG = {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": DEPTH, "layer_norm_eps": 1e-6}
LETTERS = string.ascii_lowercase
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", *LETTERS, *(f"##{each}" for each in LETTERS)]
needs_real_weights = pytest.mark.skipif(
    not os.environ.get("TEST_REAL_WEIGHTS"), reason="downloads from Hugging Face; set TEST_REAL_WEIGHTS=1"
)


def write(folder):
    """As an operator's folder."""
    block = {"attention.output.dense": (WIDTH, WIDTH)}
    qkv = ("query", "key", "value")
    vit = block | {f"attention.attention.{each}": (WIDTH, WIDTH) for each in qkv}
    vit |= {"mlp.fc1": (32, WIDTH), "mlp.fc2": (WIDTH, 32), "norm1": (WIDTH,), "norm2": (WIDTH,)}
    _save(
        folder / CATALOG["dinov2_small"].repository,
        CONFIG | {"patch_size": PATCH, "image_size": PATCH * GRID},
        _layers(_in_each_block(vit))
        | _layers({"layernorm": (WIDTH,), "embeddings.patch_embeddings.projection": (WIDTH, 3, PATCH, PATCH)})
        | _in_each_block({f"layer_scale{at}.lambda1": (WIDTH,) for at in (1, 2)})
        | {"embeddings.cls_token": (1, 1, WIDTH), "embeddings.position_embeddings": (1, GRID**2 + 1, WIDTH)},
    )
    bert = block | {f"attention.self.{each}": (WIDTH, WIDTH) for each in qkv}
    bert |= {"intermediate.dense": (32, WIDTH), "output.dense": (WIDTH, 32)}
    bert |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    sizes = {"word": len(TOKENS), "position": 256, "token_type": 2}
    _save(
        encoder := folder / CATALOG["minilm"].repository,
        CONFIG,
        _layers(_in_each_block(bert))
        | _layers({"embeddings.LayerNorm": (WIDTH,)})
        | {f"embeddings.{name}_embeddings.weight": (size, WIDTH) for name, size in sizes.items()},
    )
    (encoder / "tokenizer.json").write_text(json.dumps(_tokenizer()))
    return folder


def _in_each_block(shapes):
    return {f"encoder.layer.{at}.{name}": shape for at in range(DEPTH) for name, shape in shapes.items()}


def _layers(shapes):
    return {
        f"{name}.{kind}": shape[:end]
        for name, shape in shapes.items()
        for kind, end in (("weight", None), ("bias", 1))
    }


def _save(folder, config, shapes):
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    weights = {name: rng.normal(0, 0.3, shape).astype("float32") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")


def _tokenizer():
    cleaning = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return dict.fromkeys(["truncation", "padding", "decoder"]) | {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer"} | cleaning,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordPiece", "vocab": {token: at for at, token in enumerate(TOKENS)}} | pieces,
    }


@contextmanager
def hub(folder):
    """It lists the files that it has `sent`, and holds weights back until `go` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            repository, _, rest = self.path[1:].partition("/resolve/")
            revision, _, name = rest.partition("/")
            if not (path := folder / repository / name).is_file():
                return self.send_error(404)
            self.send_response(200)
            content = path.read_bytes()
            headers = {
                "X-Repo-Commit": revision,
                "ETag": sha256(content).hexdigest(),
                "Content-Length": len(content),
            }
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return path

        def do_GET(self):
            if path := self.do_HEAD():
                if path.suffix == ".safetensors":
                    server.go.wait(100)
                server.sent.append(path.name)
                self.wfile.write(path.read_bytes())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.sent, server.go = f"http://127.0.0.1:{server.server_port}", [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.go.set()
            server.shutdown()
