"""A sound file for each of our readers, for the fuzzer to start from."""

import base64
import datetime
import gzip
import io
import json
import struct
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from app.datasets import npz as stored
from app.datasets.builtin import PROFILES
from app.datasets.options import Options
from app.datasets.profile import TEST, Profile
from app.evolution import codeepneat, founders
from app.kinds import uploads
from app.kinds.base import File
from app.kinds.input_files import inputs_from_file
from app.kinds.input_pieces import InputPieces
from app.kinds.registry import kind_named
from app.modules import registry
from app.modules.builtin import BUILT_IN
from app.search.config import Budget, Settings
from app.search.resolve import resolve, rules_for
from app.tfne import submission
from app.tfne.exporting import Candidate, Exporter
from benchmarks.support import mutations
from benchmarks.support.mutations import Mutation, in_json, in_zip, raw, text, zip_of
from tests.support import graphs, pictures, tables

CONFIG = """
[EVALUATION]
epochs = 2
batch_size = None
[POPULATION]
bp_pop_size = 3
mod_pop_size = 4
genomes_per_bp = 2
[GENOME]
dtype = 'float32'
available_modules = ['DenseDropout']
available_optimizers = ['SGD', 'Adam']
output_layers = [{'class_name': 'Dense', 'config': {'units': 3, 'activation': 'softmax'}}]
[MODULE_SPECIATION]
mod_spec_type = 'param-distance-dynamic'
mod_spec_species_count = 2
mod_spec_distance = 0.3
[BP_EVOLUTION]
bp_mutation_add_node_prob = 0.3
bp_crossover_prob = 0.1
[MODULE_DENSEDROPOUT]
merge_method = [{'class_name': 'Concatenate', 'config': {'axis': -1}}]
units = {'min': 4, 'max': 32, 'step': 4, 'stddev': 4}
activation = ['linear', 'relu']
dropout_flag = 0.5
dropout_rate = {'min': 0.1, 'max': 0.4, 'step': 0.1, 'stddev': 0.1}
[OPTIMIZER_SGD]
learning_rate = {'min': 0.1, 'max': 0.3, 'step': 0.05, 'stddev': 0.05}
nesterov = 0.5
[OPTIMIZER_ADAM]
beta_1 = {'min': 0.6, 'max': 1.5, 'step': 0.05, 'stddev': 0.2}
"""
OTHER_OPTIONS = [
    *({"task": each} for each in ("regression", "classification")),
    *({"kind": each} for each in ("vector", "sequence", "image", "graph")),
    *({field: at} for field in ("target", "weight", "group", "time", "ignore", "series") for at in "0124"),
    *({"column_types": {at: each}} for at in "125" for each in ("number", "date", "time", "text", "boolean")),
    *({"encoding": each} for each in ("utf-16-le", "utf-7", "shift_jis", "unicode_escape")),
    *(
        {"header": False},
        {"delimiter": "space"},
        {"decimal": ","},
        {"target": ["-1", "-2"]},
        {"image_size": 4},
    ),
]


@dataclass(frozen=True)
class Specimen:
    content: bytes
    mutation: Mutation
    read: Callable[[Path, Random | None], object]
    """With a generator, it may also change its options."""


def _options(own: dict[str, object], rng: Random | None) -> Options:
    other = rng.choice(OTHER_OPTIONS) if rng and rng.random() < 0.25 else {}
    return Options.model_validate(own | ({} if "series" in own and "kind" in other else other))


def _upload(content: bytes, mutation: Mutation, **options: object) -> Specimen:
    def read(path: Path, rng: Random | None) -> Profile:
        """Sometimes as the test file of the sound one."""
        files: tuple[Path, dict[int, Path]] = path, {}
        if rng and rng.random() < 0.15:
            files = tables.saved(path.with_name("sound"), content), {TEST: path}
        data, report = uploads.read(files[0], _options(options, rng), files[1])
        with tempfile.TemporaryFile() as file:
            stored.save(file, data.arrays)
        report.model_dump_json()
        return Profile.model_validate_json(data.profile.model_dump_json())

    return Specimen(content, mutation, read)


def _tables(folder: Path) -> dict[str, list[Specimen]]:
    rows = [tables.HEADER, *tables.customers(24)]
    marks = tables.table(
        day=lambda n: f"{n % 28 + 1}/{n % 12 + 1}/{n % 30:02}",
        at=lambda n: f"{n % 24}:{n:02}",
        price=lambda n: f"{n * 37 % 11},5 \u20ac",
        remark=lambda n: f"this is remark {n} of many",
        visit=lambda n: f"S{n // 3:02}_{n % 3}",
        y=lambda n: n * 7 % 31 / 4,
    )
    totals = [
        ["Sales"],
        ["shop", "a", "b"],
        *([f"s{n % 3}", n % 7, n % 2] for n in range(14)),
        ["Total", 42, 7],
    ]
    texts = [
        tables.as_text(rows),
        tables.as_text(marks, delimiter=";"),
        tables.as_text(totals, delimiter="\t"),
    ]
    typed = tables.table(share=lambda n: n % 9 / 10, lap=lambda n: datetime.timedelta(minutes=n % 7))[:25]
    books = [tables.workbook(rows, totals, merges=["C2:C4"]), tables.workbook(typed, formats={"B": "0%"})]
    select = (
        "n % 7 / 3 AS x, [n % 3, n % 5] AS l, {'a': n % 4, 'b': 'k' || n % 3} AS s, n % 9 AS lap, "
        "DATE '2024-01-01' + (n * 7 % 11)::INT AS d, INTERVAL (n % 5) HOUR AS i, n % 2 = 0 AS y"
    )
    notes = {"index_columns": ["x"], "columns": [{"field_name": "lap", "numpy_type": "timedelta64[s]"}]}
    steps = [
        ["id", "t", "a", "b", "y"],
        *([f"s{n // 4}", n % 4, n % 7, n % 5 / 2, n // 4 % 2] for n in range(56)),
    ]
    return {
        "delimited text": [
            *(_upload(each.encode(), text) for each in texts),
            _upload(gzip.compress(texts[0].encode("utf-16"), mtime=0), raw),
            _upload(zip_of({"a.csv": texts[1].encode()}), in_zip),
        ],
        "workbooks": [_upload(each, in_zip) for each in (*map(_undated, books), _ods(totals))],
        "Parquet": [
            _upload(tables.parquet(folder, select, 24), mutations.in_parquet),
            _upload(tables.parquet(folder, select, 24, notes), raw),
        ],
        "long tables": [_upload(tables.as_text(steps).encode(), text, series="id", time="t")],
    }


def _undated(workbook: bytes) -> bytes:
    return zip_of(
        {name: each for name, each in mutations.members_of(workbook).items() if "core.xml" not in name}
    )


def _ods(rows: list[list[object]]) -> bytes:
    def cell(value: object) -> str:
        typed = 'float" office:value' if isinstance(value, int) else 'string" office:string-value'
        return f'<table:table-cell table:number-columns-repeated="1" office:value-type="{typed}="{value}"/>'

    start = '<table:table-row table:number-rows-repeated="1">'
    sheet = "\n".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = f'<doc><table:table table:name="s">{sheet}</table:table></doc>'.encode()
    mimetype = b"application/vnd.oasis.opendocument.spreadsheet"
    return zip_of({"mimetype": mimetype, "META-INF/manifest.xml": b"<manifest/>", "content.xml": content})


def _npz(**arrays: np.ndarray) -> bytes:
    return zip_of(mutations.members_of(pictures.npz(**arrays)))


def _deep_png(values: np.ndarray) -> bytes:
    header = struct.pack(">IIBBBBB", 8, 8, 16, (0, 4, 2, 6)[values.shape[2] - 1], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return mutations.png_of([b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"])


def _arrays_and_images() -> dict[str, list[Specimen]]:
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    pixels, suffixes = rng.integers(0, 256, (12, 8, 8, 3), "uint8"), ["png", "jpeg", "gif", "bmp", "webp"] * 3
    images = {
        f"{at}.{suffix.replace('jpeg', 'jpg')}": pictures.encoded(Image.fromarray(each), suffix)
        for at, (each, suffix) in enumerate(zip(pixels, suffixes, strict=False))
    }
    listing = tables.as_text(
        [["file", "w", "y"], *([name, at % 3 + 1, at / 7] for at, name in enumerate(images))]
    )
    deep = {f"{'ab'[n % 2]}/{n}.png": _deep_png(rng.integers(0, 4096, (8, 8, n % 4 + 1))) for n in range(12)}
    x = rng.normal(size=(12, 3))
    return {
        "npz": [
            _upload(_npz(x=x, y=y, w=y + 1.0), in_zip, weight="w"),
            _upload(_npz(x_train=pixels, y_train=np.eye(2)[y], x_test=pixels, y_test=np.eye(2)[y]), in_zip),
            _upload(_npz(x=rng.normal(size=(12, 9, 2)), y=np.array(["a", "b"])[y]), in_zip),
            _upload(_npz(**graphs.followers(12), val_mask=np.arange(12) < 1), in_zip),
        ],
        "image zips": [
            _upload(zip_of({f"train/{'ab'[at % 2]}/{n}": images[n] for at, n in enumerate(images)}), in_zip),
            _upload(zip_of(images | {"labels.csv": listing.encode()}), in_zip),
        ],
        "deep PNGs": [_upload(zip_of(deep), in_zip)],
        "TU tables": [_upload(zip_of(graphs.rings_and_paths(12)), in_zip)],
        "node tables": [_upload(zip_of(graphs.follower_tables(20)), in_zip)],
    }


def _predictions(folder: Path, uploaded: list[Specimen]) -> dict[str, list[Specimen]]:
    def from_file(profile: Profile, path: Path, _: Random | None) -> object:
        inputs = json.loads(json.dumps(inputs_from_file(path, profile)))
        return inputs and kind_named(profile.kind).parse(profile, inputs)

    def in_a_batch(name: str, profile: Profile, path: Path, _: Random | None) -> object:
        source = InputPieces(File(path), name, profile, Options(), []).source()
        return source.count(), list(source.pieces(0))

    def from_request(profile: Profile, path: Path, _: Random | None) -> object:
        inputs = json.loads(path.read_bytes())
        return isinstance(inputs, list) and inputs and kind_named(profile.kind).parse(profile, inputs)

    files, requests, batches = [], [], []
    for each in uploaded:
        profile = each.read(path := tables.saved(folder / "upload", each.content), None)
        files.append(Specimen(each.content, each.mutation, partial(from_file, profile)))
        batches.append(Specimen(each.content, each.mutation, partial(in_a_batch, "a", profile)))
        inputs = inputs_from_file(path, profile)[:2]
        lines = "\n".join(map(json.dumps, inputs)).encode()
        batches.append(Specimen(lines, text, partial(in_a_batch, "a.jsonl", profile)))
        if profile.kind == "image":
            inputs[0] = base64.b64encode(png := pictures.encoded(Image.new("RGB", (8, 8)))).decode()
            files.append(Specimen(png, mutations.png, partial(from_file, profile)))
        if profile.kind == "vector":
            np.save(npy := io.BytesIO(), np.ones((2, *profile.shape)))
            files.append(Specimen(npy.getvalue(), mutations.array, partial(from_file, profile)))
        requests.append(Specimen(json.dumps(inputs).encode(), in_json, partial(from_request, profile)))
    return {"files to predict": files, "batches": batches, "prediction requests": requests}


def _tfne() -> dict[str, list[Specimen]]:
    profile, catalog = PROFILES["iris"], {name: each.describe() for name, each in BUILT_IN.items()}
    resolved = partial(resolve, budget=Budget().bounded(), profile=profile, catalog=catalog, slots=1)

    def read(field: str, path: Path, _: Random | None = None) -> object:
        content = path.read_bytes().decode(errors="replace")
        given = content if field == "tfne_config" else json.loads(content)
        files = submission.parsed(submission.Files, {field: given}, "")
        config, start, _notes = submission.prepare(files, Settings(), profile, catalog, resolved)
        return config.model_dump_json(), start.model_dump_json()

    config, *_ = submission.prepare(
        submission.Files(tfne_config=CONFIG), Settings(), profile, catalog, resolved
    )
    rules = rules_for(config, profile, registry.configured(config.modules, {}))
    state = founders.init(rules)
    for _ in range(2):
        scored = [(each, at / 9) for at, each in enumerate(codeepneat.ask(rules, state))]
        state = codeepneat.breed(rules, codeepneat.credit(rules, state, scored))
    exporter, best = Exporter(config, profile, state.markings), Candidate(1, 0, scored[0][0], 0.5, {})
    exports = {"tfne_state": exporter.state(state, best, 9), "tfne_genotype": exporter.genotype(best)}
    return {
        "TFNE configs": [Specimen(CONFIG.encode(), text, partial(read, "tfne_config"))],
        "TFNE backups": [
            Specimen(file.model_dump_json(exclude=own).encode(), in_json, partial(read, field))
            for field, file in exports.items()
            for own in (None, {"neatwork"})
        ],
    }


def by_reader(folder: Path) -> dict[str, list[Specimen]]:
    uploaded = _tables(folder) | _arrays_and_images()
    return uploaded | _predictions(folder, [each for own in uploaded.values() for each in own]) | _tfne()
